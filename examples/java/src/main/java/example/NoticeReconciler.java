package example;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.Workflow;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.CRUDKubernetesDependentResource;

/** Keeps a ConfigMap for each Notice. */
@Workflow(dependents = @Dependent(type = NoticeReconciler.Board.class))
public class NoticeReconciler implements Reconciler<Notice> {
  public static void main(String[] arguments) {
    var operator = new Operator();
    operator.register(new NoticeReconciler());
    operator.start();
  }

  @Override
  public UpdateControl<Notice> reconcile(Notice notice, Context<Notice> context) {
    var status = new Notice.Status(notice.getMetadata().getGeneration());
    if (status.equals(notice.getStatus())) {
      return UpdateControl.noUpdate();
    }
    var patch = new Notice();
    patch.getMetadata().setName(notice.getMetadata().getName());
    patch.getMetadata().setNamespace(notice.getMetadata().getNamespace());
    patch.setStatus(status);
    return UpdateControl.patchStatus(patch);
  }

  /** The ConfigMap. The SDK creates it, watches it and puts it right. */
  public static class Board extends CRUDKubernetesDependentResource<ConfigMap, Notice> {
    @Override
    protected ConfigMap desired(Notice notice, Context<Notice> context) {
      return new ConfigMapBuilder()
          .withNewMetadata()
          .withName(notice.getMetadata().getName())
          .withNamespace(notice.getMetadata().getNamespace())
          .endMetadata()
          .addToData("text", notice.getSpec().text())
          .build();
    }
  }
}
