package example;

import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/** A text to publish in a ConfigMap. */
@Group("example.towtank.test")
@Version("v1")
public class Notice extends CustomResource<Notice.Spec, Notice.Status> implements Namespaced {
  private static final long serialVersionUID = 1L;

  /** What to publish. */
  public record Spec(String text) {}

  /** The generation that was last published. */
  public record Status(Long observedGeneration) {}
}
