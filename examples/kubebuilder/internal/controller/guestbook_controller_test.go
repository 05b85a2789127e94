package controller

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	webappv1 "towtank.test/guestbook/api/v1"
)

var _ = Describe("Guestbook Controller", func() {
	// Plain envtest has no garbage collector, so this needs `towtank exec`.
	It("makes a page that goes with its Guestbook", func() {
		guestbook := &webappv1.Guestbook{ObjectMeta: metav1.ObjectMeta{Name: "test-resource", Namespace: "default"}}
		Expect(k8sClient.Create(ctx, guestbook)).To(Succeed())
		request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(guestbook)}
		reconciler := &GuestbookReconciler{Client: k8sClient, Scheme: k8sClient.Scheme()}
		getPage := func() error { return k8sClient.Get(ctx, request.NamespacedName, &corev1.ConfigMap{}) }

		Expect(reconciler.Reconcile(ctx, request)).To(BeZero())
		Expect(getPage()).To(Succeed())

		Expect(k8sClient.Delete(ctx, guestbook)).To(Succeed())
		Expect(reconciler.Reconcile(ctx, request)).To(BeZero())
		// Under the 30 s after which the garbage collector would find the new kind by itself.
		Eventually(getPage, "25s").Should(MatchError(errors.IsNotFound, "not found"))
	})
})
