// This operator keeps a bucket in a cloud for each Bucket object, and mounts it in a Pod.
package main

import (
	"flag"
	"log"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	url := flag.String("cloud", "", "The URL of the cloud's API.")
	address := flag.String("metrics", "0", "Where to serve metrics.")
	lookUp := flag.Bool("look-up", true, "Look for a bucket before creating it. Without that, a crash leaks one.")
	spdy := flag.Bool("spdy", false, "Run commands over SPDY, not over WebSockets.")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metrics.Options{BindAddress: *address}})
	if err != nil {
		log.Fatal(err)
	}
	buckets := &reconciler{
		Client: manager.GetClient(),
		cloud:  cloud{url: *url},
		pods:   pods{config: manager.GetConfig(), spdy: *spdy},
		lookUp: *lookUp,
	}
	if err := ctrl.NewControllerManagedBy(manager).For(newBucket()).Complete(buckets); err != nil {
		log.Fatal(err)
	}
	if err := manager.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
