package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	webappv1 "towtank.test/guestbook/api/v1"
)

const (
	finalizer = "webapp.towtank.test/archive"
	// A Guestbook with this annotation is deleted when it has reached that age.
	ttlAnnotation = "webapp.towtank.test/ttl"
)

// GuestbookReconciler reconciles a Guestbook object
type GuestbookReconciler struct {
	client.Client
	Scheme *runtime.Scheme
}

// +kubebuilder:rbac:groups=webapp.towtank.test,resources=guestbooks,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=webapp.towtank.test,resources=guestbooks/status,verbs=get;update;patch
// +kubebuilder:rbac:groups=webapp.towtank.test,resources=guestbooks/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update

// Reconcile keeps a ConfigMap with the page, and leaves an archive of it when the Guestbook is deleted.
func (r *GuestbookReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	guestbook := &webappv1.Guestbook{}
	if err := r.Get(ctx, req.NamespacedName, guestbook); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !guestbook.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, r.archive(ctx, guestbook)
	}
	if controllerutil.AddFinalizer(guestbook, finalizer) {
		if err := r.Update(ctx, guestbook); err != nil {
			return ctrl.Result{}, err
		}
	}
	if err := r.publish(ctx, guestbook); err != nil {
		return ctrl.Result{}, err
	}
	return r.expire(ctx, guestbook)
}

func (r *GuestbookReconciler) expire(ctx context.Context, guestbook *webappv1.Guestbook) (ctrl.Result, error) {
	text, expires := guestbook.Annotations[ttlAnnotation]
	if !expires {
		return ctrl.Result{}, nil
	}
	ttl, err := time.ParseDuration(text)
	if err != nil {
		return ctrl.Result{}, reconcile.TerminalError(err)
	}
	if left := time.Until(guestbook.CreationTimestamp.Add(ttl)); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(r.Delete(ctx, guestbook))
}

func (r *GuestbookReconciler) publish(ctx context.Context, guestbook *webappv1.Guestbook) error {
	page := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: guestbook.Name, Namespace: guestbook.Namespace}}
	if _, err := controllerutil.CreateOrUpdate(ctx, r.Client, page, func() error {
		page.Data = map[string]string{"greeting": guestbook.Spec.Greeting}
		return ctrl.SetControllerReference(guestbook, page, r.Scheme)
	}); err != nil {
		return err
	}
	ready := metav1.Condition{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Published", ObservedGeneration: guestbook.Generation,
	}
	if !meta.SetStatusCondition(&guestbook.Status.Conditions, ready) {
		return nil
	}
	return r.Status().Update(ctx, guestbook)
}

func (r *GuestbookReconciler) archive(ctx context.Context, guestbook *webappv1.Guestbook) error {
	if !controllerutil.RemoveFinalizer(guestbook, finalizer) {
		return nil
	}
	archive := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: guestbook.Name + "-archive", Namespace: guestbook.Namespace},
		Data:       map[string]string{"greeting": guestbook.Spec.Greeting},
	}
	if err := client.IgnoreAlreadyExists(r.Create(ctx, archive)); err != nil {
		return err
	}
	return client.IgnoreNotFound(r.Update(ctx, guestbook))
}

// SetupWithManager sets up the controller with the Manager.
func (r *GuestbookReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&webappv1.Guestbook{}).
		Owns(&corev1.ConfigMap{}).
		Named("guestbook").
		Complete(r)
}
