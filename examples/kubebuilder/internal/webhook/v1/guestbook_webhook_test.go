package v1

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	webappv1 "towtank.test/guestbook/api/v1"
)

var _ = Describe("Guestbook Webhook", func() {
	// The controller's suite uses the same name, as each package has a cluster of its own.
	named := metav1.ObjectMeta{Name: "test-resource", Namespace: "default"}

	It("refuses markup", func() {
		guestbook := &webappv1.Guestbook{ObjectMeta: named, Spec: webappv1.GuestbookSpec{Greeting: "<b>"}}
		Expect(k8sClient.Create(ctx, guestbook)).To(MatchError(ContainSubstring("must be plain text")))
	})

	It("sets a default greeting", func() {
		guestbook := &webappv1.Guestbook{ObjectMeta: named}
		Expect(k8sClient.Create(ctx, guestbook)).To(Succeed())
		Expect(guestbook.Spec.Greeting).To(Equal("Welcome"))
	})
})
