//! Translates the operator's container into the arguments, variables and files of a local process.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::api::Object;
use crate::install::is_crd;
use crate::scenario::is_dns_label;
use crate::yaml::Template;

/// `$(NAME)`, which a kubelet fills in, and `${NAME:=default}`, which envsubst does before an install.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\$|\$\((\w+)\)|\$\{\w+:[=-]([^}]*)\}").expect("the pattern is valid"));
const POD_UID: &str = "00000000-0000-4000-8000-000000000001";

pub(super) struct Pod<'a> {
    /// Everything that is installed.
    objects: &'a [Value],
    deployment: &'a Value,
    container: &'a Value,
}

/// What the process is given. Each text may have references.
#[derive(Default)]
pub(super) struct Inputs {
    pub(super) arguments: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) files: BTreeMap<String, String>,
    /// The one namespace that the operator works in, if it has one.
    pub(super) namespace: Option<String>,
    /// What could not be translated.
    pub(super) manual_steps: Vec<String>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &str)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key, text(value)))
}

impl<'a> Pod<'a> {
    pub(super) fn find(objects: &'a [Value]) -> Option<Self> {
        let is_named = |name: &str| ["manager", "operator", "controller"].iter().any(|word| name.contains(word));
        let deployments = objects.iter().filter(|object| object.kind() == "Deployment");
        let deployment = deployments.min_by_key(|deployment| !is_named(deployment.name()))?;
        let containers = deployment["spec"]["template"]["spec"]["containers"].items();
        let container = containers.iter().min_by_key(|container| !is_named(text(&container["name"])))?;
        Some(Self { objects, deployment, container })
    }

    fn spec(&self) -> &'a Value {
        &self.deployment["spec"]["template"]["spec"]
    }

    fn namespace(&self) -> &str {
        self.deployment.namespace().unwrap_or("default")
    }

    pub(super) fn account(&self) -> Option<String> {
        Some(format!("{}/{}", self.namespace(), self.spec()["serviceAccountName"].as_str()?))
    }

    fn installed(&self, kind: &str, name: &Value) -> Option<&'a Value> {
        self.objects.iter().find(|object| object.kind() == kind && name == object.name())
    }

    /// A port's number, given that or its name.
    fn number(&self, port: &Value) -> Option<u64> {
        let named =
            || self.container["ports"].items().iter().find(|one| one["name"] == *port)?["containerPort"].as_u64();
        port.as_u64().or_else(named)
    }

    /// The container's port behind the Service of the first webhook.
    pub(super) fn webhook_port(&self) -> Option<u64> {
        let configs = |object: &'a Value| {
            object["webhooks"]
                .items()
                .iter()
                .chain([&object["spec"]["conversion"]["webhook"]])
                .map(|one| &one["clientConfig"])
        };
        let reference =
            self.objects.iter().flat_map(configs).map(|config| &config["service"]).find(|one| one.is_object())?;
        let ports = self.installed("Service", &reference["name"])?["spec"]["ports"].items();
        let port = ports.iter().find(|port| port["port"] == reference["port"].as_u64().unwrap_or(443))?;
        self.number(&port["targetPort"]).or(port["port"].as_u64())
    }

    /// The reference that stands for a port which the container listens on.
    fn reference(&self, port: u64) -> Option<String> {
        let probes =
            ["readinessProbe", "livenessProbe"].map(|probe| self.number(&self.container[probe]["httpGet"]["port"]));
        let declared = self.container["ports"].items().iter().find(|one| one["containerPort"] == port);
        let name = match declared {
            _ if self.webhook_port() == Some(port) => "webhook.port".to_owned(),
            _ if probes.contains(&Some(port)) => "ports.health".to_owned(),
            Some(_) => format!("ports.p{port}"),
            None => return None,
        };
        Some(format!("${{{{ {name} }}}}"))
    }

    /// The path of the readiness probe, if that is plain HTTP.
    pub(super) fn probe_path(&self) -> Option<&str> {
        let probe = &self.container["readinessProbe"]["httpGet"];
        probe["path"].as_str().filter(|path| probe["scheme"] != "HTTPS" && path.starts_with('/'))
    }

    /// The value of the flag or variable `name`, with free ports on loopback and with our folders.
    fn localise(&self, name: &str, value: &str, folders: &[(&str, String)]) -> String {
        let name = name.to_lowercase();
        if let Some(port) = value.parse().ok().filter(|_| name.ends_with("port")).and_then(|port| self.reference(port))
        {
            return port;
        }
        let address = value.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse::<u64>().ok()?)));
        let listens = |host: &str| match host {
            "" | "0.0.0.0" | "[::]" => true,
            "127.0.0.1" | "localhost" => ["bind", "listen", "metrics"].iter().any(|word| name.contains(word)),
            _ => false,
        };
        if let Some((_, port)) = address.filter(|(host, port)| listens(host) && *port > 0) {
            if name.contains("metrics") || name.contains("diagnostics") {
                return "127.0.0.1:${{ ports.metrics }}".to_owned();
            }
            return format!("127.0.0.1:{}", self.reference(port).unwrap_or(format!("${{{{ ports.p{port} }}}}")));
        }
        let inside = |(mount, ours): &(&str, String)| {
            let rest = value.strip_prefix(mount).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(format!("{ours}{}", Template::escape(rest)))
        };
        folders.iter().find_map(inside).unwrap_or_else(|| Template::escape(value))
    }

    /// Each mount's path with the folder that stands in for it, longest first.
    fn mount(&self, inputs: &mut Inputs) -> Vec<(&'a str, String)> {
        let mut folders = Vec::new();
        for mount in self.container["volumeMounts"].items() {
            let (name, path) = (text(&mount["name"]), text(&mount["mountPath"]).trim_end_matches('/'));
            let Some(volume) = self.spec()["volumes"].items().iter().find(|volume| volume["name"] == name) else {
                continue;
            };
            if let Some(map) = self.installed("ConfigMap", &volume["configMap"]["name"]) {
                let renamed = volume["configMap"]["items"].items();
                for (key, content) in entries(&map["data"]) {
                    let file =
                        renamed.iter().find(|item| item["key"] == **key).map_or(&**key, |item| text(&item["path"]));
                    inputs.files.insert(format!("{name}/{file}"), Template::escape(content));
                }
                let inner = mount["subPath"].as_str().map(|file| format!("/{file}")).unwrap_or_default();
                folders.push((path, format!("${{{{ workDir }}}}/{name}{inner}")));
            } else if volume["secret"].is_object()
                && ["cert", "tls"].iter().any(|word| [name, path].concat().contains(word))
            {
                folders.push((path, "${{ webhook.certDir }}".to_owned()));
            } else if volume["secret"].is_object() || volume["configMap"].is_object() {
                inputs.manual_steps.push(format!(
                    "the Deployment mounts {path}; give the operator those files with `controller.files`"
                ));
            }
        }
        folders.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        folders
    }

    /// What the downward API or a ConfigMap gives a variable.
    fn value_from(&self, source: &Value) -> Option<String> {
        if let Some(map) = self.installed("ConfigMap", &source["configMapKeyRef"]["name"]) {
            return map["data"][text(&source["configMapKeyRef"]["key"])].as_str().map(str::to_owned);
        }
        let value = match source["fieldRef"]["fieldPath"].as_str()? {
            "metadata.name" => self.deployment.name(),
            "metadata.namespace" => self.namespace(),
            "metadata.uid" => POD_UID,
            "spec.serviceAccountName" => self.spec()["serviceAccountName"].as_str().unwrap_or("default"),
            "spec.nodeName" => "localhost",
            "status.podIP" | "status.podIPs" | "status.hostIP" | "status.hostIPs" => "127.0.0.1",
            path => {
                let (map, key) = path.strip_prefix("metadata.")?.strip_suffix("']")?.split_once("['")?;
                text(&self.deployment["spec"]["template"]["metadata"][map][key])
            }
        };
        Some(value.to_owned())
    }

    /// The variables as a kubelet would set them.
    fn variables(&self, manual_steps: &mut Vec<String>) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        let mut missing =
            |what: &str| manual_steps.push(format!("set {what} in `controller.env`, as with `${{{{ env.NAME }}}}`"));
        for source in self.container["envFrom"].items() {
            let (map, prefix) = (self.installed("ConfigMap", &source["configMapRef"]["name"]), text(&source["prefix"]));
            let from = if source["secretRef"].is_object() { &source["secretRef"] } else { &source["configMapRef"] };
            match map {
                Some(map) => {
                    variables.extend(entries(&map["data"]).map(|(key, value)| (format!("{prefix}{key}"), value.into())))
                }
                None if from["optional"] == true => {}
                None => missing(&format!("the variables of {}", text(&from["name"]))),
            }
        }
        for variable in self.container["env"].items().iter().filter(|variable| variable["name"] != "KUBECONFIG") {
            let (name, source) = (text(&variable["name"]), &variable["valueFrom"]);
            let value = if source.is_null() {
                Some(expand(text(&variable["value"]), &variables))
            } else {
                self.value_from(source)
            };
            let is_optional = ["secretKeyRef", "configMapKeyRef"].iter().any(|key| source[key]["optional"] == true);
            match value {
                Some(value) => drop(variables.insert(name.to_owned(), value)),
                // A local process has no limits for GOMAXPROCS or GOMEMLIMIT to follow.
                None if is_optional || (source["resourceFieldRef"].is_object() && name.starts_with("GO")) => {}
                None => missing(name),
            }
        }
        variables
    }

    /// The namespace in which a Role lets it watch the installed kinds, if no ClusterRoleBinding does so everywhere.
    fn confined_to(&self) -> Option<String> {
        let groups: Vec<_> = self.objects.iter().filter(|one| is_crd(one)).map(|crd| &crd["spec"]["group"]).collect();
        let covers =
            |rule: &Value| rule["apiGroups"].items().iter().any(|group| group == "*" || groups.contains(&group));
        let grants = |binding: &&Value| {
            let role = self.installed(binding["roleRef"].kind(), &binding["roleRef"]["name"]);
            binding["subjects"].items().iter().any(|subject| subject["name"] == self.spec()["serviceAccountName"])
                && role.map_or(binding.kind() == "ClusterRoleBinding", |role| role["rules"].items().iter().any(covers))
        };
        let bindings: Vec<_> = self.objects.iter().filter(grants).collect();
        let local = bindings.first().filter(|_| bindings.iter().all(|binding| binding.kind() == "RoleBinding"))?;
        Some(local.namespace().unwrap_or(self.namespace()).to_owned())
    }

    pub(super) fn inputs(&self) -> Inputs {
        let mut inputs = Inputs::default();
        let (folders, variables) = (self.mount(&mut inputs), self.variables(&mut inputs.manual_steps));
        for content in inputs.files.values_mut() {
            // A short path, such as `/tmp`, is as likely a part of something else.
            let mounts = folders.iter().filter(|(path, _)| path.matches('/').count() > 1);
            mounts.for_each(|(path, ours)| *content = content.replace(path, ours));
        }
        let command = self.container["command"].items();
        let program = command.first().map_or("", text).rsplit('/').next().unwrap_or_default();
        let mut words: Vec<_> = command.iter().skip(1).chain(self.container["args"].items()).map(text).collect();
        if matches!(program, "sh" | "bash" | "java") {
            inputs.manual_steps.push(format!(
                "the Deployment starts `{program}`; add the operator's own arguments to `controller.command`"
            ));
            words.clear();
        }
        let mut flag = String::new();
        for word in words.into_iter().map(|word| expand(word, &variables)) {
            inputs.arguments.push(match word.split_once('=').filter(|_| word.starts_with('-')) {
                Some((name, value)) => format!("{}={}", Template::escape(name), self.localise(name, value, &folders)),
                None => self.localise(&flag, &word, &folders),
            });
            flag = word;
        }
        inputs.env =
            variables.iter().map(|(name, value)| (name.clone(), self.localise(name, value, &folders))).collect();
        inputs.namespace = watched_namespace(&inputs.arguments, &variables).or_else(|| self.confined_to());
        inputs
    }
}

/// The first namespace that a variable or a flag such as `--watch-namespace` names.
fn watched_namespace(arguments: &[String], variables: &BTreeMap<String, String>) -> Option<String> {
    let values = arguments.iter().skip(1).map(String::as_str).chain([""]);
    let flags = arguments.iter().zip(values).map(|(word, next)| word.split_once('=').unwrap_or((word, next)));
    let mut settings = flags.chain(variables.iter().map(|(name, value)| (&**name, &**value)));
    settings.find_map(|(name, value)| {
        let name = name.to_lowercase().replace(['-', '_'], "");
        let is_it = ["watchnamespace", "watchednamespace"].iter().any(|end| name.trim_end_matches('s').ends_with(end));
        value.split(',').next().filter(|first| is_it && is_dns_label(first)).map(str::to_owned)
    })
}

fn expand(text: &str, variables: &BTreeMap<String, String>) -> String {
    let value = |found: &Captures| match (found.get(1), found.get(2)) {
        (Some(name), _) => variables.get(name.as_str()).map_or(&found[0], String::as_str).to_owned(),
        (_, Some(default)) => default.as_str().to_owned(),
        _ => "$".to_owned(),
    };
    VARIABLE.replace_all(text, value).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OBJECTS: &str = "
- {kind: ConfigMap, metadata: {name: settings}, data: {level: debug}}
- {kind: Service, metadata: {name: hooks}, spec: {ports: [{port: 443, targetPort: hook}]}}
- {webhooks: [{clientConfig: {service: {name: hooks}}}]}
- kind: Deployment
  metadata: {name: manager, namespace: shop}
  spec:
    template:
      metadata: {labels: {app: store}}
      spec:
        volumes: [{name: certs, secret: {secretName: a}}, {name: config, configMap: {name: settings}}]
        containers:
          - {name: proxy, args: [--wrong]}
          - name: manager
            ports: [{name: hook, containerPort: 9443}]
            readinessProbe: {httpGet: {port: 8081}}
            volumeMounts: [{name: certs, mountPath: /certs}, {name: config, mountPath: /etc/shop/}]
            env:
              - {name: HOME_NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
              - {name: APP, valueFrom: {fieldRef: {fieldPath: \"metadata.labels['app']\"}}}
              - {name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: level}}}
              - {name: PASSWORD, valueFrom: {secretKeyRef: {name: a, key: b}}}
";

    #[rstest::rstest]
    #[case("--watch-namespace=a", "", Some("a"))]
    #[case("--watch-namespaces a,b", "", Some("a"))]
    #[case("--watch-namespace= --leader-election-namespace=a", "", None)]
    #[case("", "RoleBinding", Some("shop"))]
    #[case("", "RoleBinding ClusterRoleBinding", None)]
    fn the_one_namespace_that_it_works_in(
        #[case] flags: &str,
        #[case] bindings: &str,
        #[case] namespace: Option<&str>,
    ) {
        let mut objects: Vec<Value> = serde_yaml::from_str(OBJECTS).unwrap();
        let pod = &mut objects[3]["spec"]["template"]["spec"];
        (pod["containers"][1]["args"], pod["serviceAccountName"]) = (flags.split(' ').collect(), "m".into());
        objects.push(
            serde_json::json!({"kind": "ClusterRole", "metadata": {"name": "r"}, "rules": [{"apiGroups": ["*"]}]}),
        );
        objects.extend(bindings.split_whitespace().map(|kind| {
            serde_json::json!({"kind": kind, "roleRef": {"kind": "ClusterRole", "name": "r"}, "subjects": [{"name": "m"}]})
        }));
        assert_eq!(Pod::find(&objects).unwrap().inputs().namespace.as_deref(), namespace);
    }

    #[rstest::rstest]
    #[case("--probe=:8081", "--probe=127.0.0.1:${{ ports.health }}")]
    #[case("--listen=0.0.0.0:8443", "--listen=127.0.0.1:${{ ports.p8443 }}")]
    #[case("--metrics=0.0.0.0:8443", "--metrics=127.0.0.1:${{ ports.metrics }}")]
    #[case("--webhook-port 9443", "--webhook-port ${{ webhook.port }}")]
    #[case("--database-port=5432 --upstream=localhost:80", "--database-port=5432 --upstream=localhost:80")]
    #[case("--key=/certs/tls.key --other=/certs2", "--key=${{ webhook.certDir }}/tls.key --other=/certs2")]
    #[case("--config=/etc/shop/level", "--config=${{ workDir }}/config/level")]
    #[case("$(HOME_NS)/$(APP)/$(LEVEL) $(NONE) $$(APP)", "shop/store/debug $(NONE) $(APP)")]
    #[case("--gate=${GATE:=true} ${{x}}", "--gate=true $${{x}}")]
    fn arguments_become_local(#[case] deployed: &str, #[case] local: &str) {
        let mut objects: Vec<Value> = serde_yaml::from_str(OBJECTS).unwrap();
        objects[3]["spec"]["template"]["spec"]["containers"][1]["args"] = deployed.split(' ').collect();
        let inputs = Pod::find(&objects).unwrap().inputs();
        assert_eq!(inputs.arguments.join(" "), local);
        assert_eq!(Vec::from_iter(inputs.env.keys()), ["APP", "HOME_NS", "LEVEL"]);
        assert_eq!(inputs.files["config/level"], "debug");
        assert_eq!(inputs.manual_steps, ["set PASSWORD in `controller.env`, as with `${{ env.NAME }}`"]);
    }
}
