package main

import (
	"context"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const finalizer = "example.towtank.test/bucket"

type reconciler struct {
	client.Client
	cloud  cloud
	pods   pods
	lookUp bool
}

func newBucket() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.towtank.test/v1", "kind": "Bucket"}}
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	bucket := newBucket()
	if err := r.Get(ctx, request.NamespacedName, bucket); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before, _, _ := unstructured.NestedStringMap(bucket.Object, "status")
	if bucket.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, r.finalize(ctx, bucket, before["id"])
	}
	if controllerutil.AddFinalizer(bucket, finalizer) {
		return ctrl.Result{}, r.Update(ctx, bucket)
	}
	status := map[string]string{}
	maps.Copy(status, before)
	delete(status, "error")
	err := r.provide(ctx, bucket, status)
	if err != nil {
		status["error"] = err.Error()
	}
	if maps.Equal(status, before) {
		return ctrl.Result{}, err
	}
	err = errors.Join(err, unstructured.SetNestedStringMap(bucket.Object, status, "status"))
	return ctrl.Result{}, errors.Join(err, r.Status().Update(ctx, bucket))
}

func (r *reconciler) provide(ctx context.Context, bucket *unstructured.Unstructured, status map[string]string) error {
	if status["id"] == "" {
		id, err := r.findOrCreate(ctx, bucket.GetNamespace()+"."+bucket.GetName())
		if err != nil {
			return err
		}
		status["id"] = id
	}
	pod, _, _ := unstructured.NestedString(bucket.Object, "spec", "mountIn")
	if pod == "" || status["mountedAt"] != "" {
		return nil
	}
	path, err := r.pods.run(ctx, bucket.GetNamespace(), pod, []string{"mount-bucket", "--id-from", "-"}, status["id"])
	if err == nil {
		status["mountedAt"] = path
	}
	return err
}

func (r *reconciler) findOrCreate(ctx context.Context, name string) (string, error) {
	if r.lookUp {
		if id, err := r.cloud.find(ctx, name); id != "" || err != nil {
			return id, err
		}
	}
	id, err := r.cloud.create(ctx, name)
	if err == nil {
		ctrl.LoggerFrom(ctx).Info("created the bucket", "id", id)
	}
	return id, err
}

func (r *reconciler) finalize(ctx context.Context, bucket *unstructured.Unstructured, id string) error {
	if !controllerutil.RemoveFinalizer(bucket, finalizer) {
		return nil
	}
	if id != "" {
		if err := r.cloud.remove(ctx, id); err != nil {
			return err
		}
	}
	return r.Update(ctx, bucket)
}
