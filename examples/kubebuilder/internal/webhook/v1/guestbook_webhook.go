package v1

import (
	"context"
	"errors"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	webappv1 "towtank.test/guestbook/api/v1"
)

// SetupGuestbookWebhookWithManager registers the webhook for Guestbook in the manager.
func SetupGuestbookWebhookWithManager(mgr ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(mgr, &webappv1.Guestbook{}).
		WithValidator(&GuestbookValidator{}).
		WithDefaulter(&GuestbookDefaulter{}).
		Complete()
}

// +kubebuilder:webhook:path=/mutate-webapp-towtank-test-v1-guestbook,mutating=true,failurePolicy=fail,sideEffects=None,groups=webapp.towtank.test,resources=guestbooks,verbs=create;update,versions=v1,name=mguestbook-v1.kb.io,admissionReviewVersions=v1

// GuestbookDefaulter gives a Guestbook a greeting if it has none.
type GuestbookDefaulter struct{}

// Default implements admission.Defaulter.
func (d *GuestbookDefaulter) Default(_ context.Context, obj *webappv1.Guestbook) error {
	if obj.Spec.Greeting == "" {
		obj.Spec.Greeting = "Welcome"
	}
	return nil
}

// +kubebuilder:webhook:path=/validate-webapp-towtank-test-v1-guestbook,mutating=false,failurePolicy=fail,sideEffects=None,groups=webapp.towtank.test,resources=guestbooks,verbs=create;update,versions=v1,name=vguestbook-v1.kb.io,admissionReviewVersions=v1

// GuestbookValidator refuses a greeting with markup in it.
type GuestbookValidator struct{}

// ValidateCreate implements admission.Validator.
func (v *GuestbookValidator) ValidateCreate(_ context.Context, obj *webappv1.Guestbook) (admission.Warnings, error) {
	if strings.ContainsAny(obj.Spec.Greeting, "<>") {
		return nil, errors.New("spec.greeting must be plain text")
	}
	return nil, nil
}

// ValidateUpdate implements admission.Validator.
func (v *GuestbookValidator) ValidateUpdate(ctx context.Context, _, obj *webappv1.Guestbook) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, obj)
}

// ValidateDelete implements admission.Validator.
func (v *GuestbookValidator) ValidateDelete(context.Context, *webappv1.Guestbook) (admission.Warnings, error) {
	return nil, nil
}
