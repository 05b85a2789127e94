// Package bench has the benchmark's 30 behaviours for envtest. tools/bench/peers has them for towtank and Chainsaw.
package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	webappv1 "towtank.test/guestbook/api/v1"
	webappv2 "towtank.test/guestbook/api/v2"
	"towtank.test/guestbook/internal/controller"
	webhookv1 "towtank.test/guestbook/internal/webhook/v1"
)

const (
	copies = 10
	// How long a negative check waits for the controller.
	patience = 100 * time.Millisecond
)

var cluster client.Client

func TestBehaviours(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Behaviours")
}

var _ = BeforeSuite(func() {
	ctrl.SetLogger(GinkgoLogr)
	Expect(webappv1.AddToScheme(scheme.Scheme)).To(Succeed())
	Expect(webappv2.AddToScheme(scheme.Scheme)).To(Succeed())
	environment := &envtest.Environment{
		CRDDirectoryPaths:     []string{"../../config/crd/bases"},
		ErrorIfCRDPathMissing: true,
		WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{"../../config/webhook"}},
	}
	config, err := environment.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(environment.Stop)
	cluster, err = client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())

	serving := environment.WebhookInstallOptions
	manager, err := ctrl.NewManager(config, ctrl.Options{
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir,
		}),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	Expect(err).NotTo(HaveOccurred())
	reconciler := &controller.GuestbookReconciler{Client: manager.GetClient(), Scheme: manager.GetScheme()}
	Expect(reconciler.SetupWithManager(manager)).To(Succeed())
	Expect(webhookv1.SetupGuestbookWebhookWithManager(manager)).To(Succeed())

	ctx, stop := context.WithCancel(context.Background())
	DeferCleanup(stop)
	go func() {
		defer GinkgoRecover()
		Expect(manager.Start(ctx)).To(Succeed())
	}()
	SetDefaultEventuallyTimeout(10 * time.Second)
	Eventually(func() error { return manager.GetWebhookServer().StartedChecker()(nil) }).Should(Succeed())
})

var _ = Describe("A Guestbook", func() {
	var guestbook *webappv1.Guestbook

	page := func(ctx context.Context, name string) (string, error) {
		var page corev1.ConfigMap
		err := cluster.Get(ctx, client.ObjectKey{Namespace: guestbook.Namespace, Name: name}, &page)
		return page.Data["greeting"], err
	}
	greet := func(ctx context.Context, greeting string) error {
		patch := fmt.Appendf(nil, `{"spec": {"greeting": %q}}`, greeting)
		return cluster.Patch(ctx, guestbook, client.RawPatch(types.MergePatchType, patch))
	}

	BeforeEach(func(ctx context.Context) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-"}}
		Expect(cluster.Create(ctx, namespace)).To(Succeed())
		guestbook = &webappv1.Guestbook{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "lobby"}}
		Expect(cluster.Create(ctx, guestbook)).To(Succeed())
		Eventually(ctx, page).WithArguments("lobby").Should(Equal("Welcome"))
	})

	for number := range copies {
		It(fmt.Sprint("shows a new greeting ", number), func(ctx context.Context) {
			Expect(greet(ctx, "Hello")).To(Succeed())
			Eventually(ctx, page).WithArguments("lobby").Should(Equal("Hello"))
		})

		It(fmt.Sprint("refuses markup ", number), func(ctx context.Context) {
			Expect(greet(ctx, "<b>Hello</b>")).To(MatchError(ContainSubstring("must be plain text")))
		})

		It(fmt.Sprint("is not archived while it lives ", number), func(ctx context.Context) {
			Consistently(func() bool {
				_, err := page(ctx, "lobby-archive")
				return apierrors.IsNotFound(err)
			}, patience).Should(BeTrue())
		})
	}
})
