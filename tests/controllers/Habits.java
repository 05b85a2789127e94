import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.UnixDomainSocketAddress;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.Base64;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** The controller that README.md describes. */
final class Habits {
    private final String config = Files.readString(Path.of(System.getenv("KUBECONFIG")));
    private final SocketChannel tcp = connect("tcp");
    private final SocketChannel unix = connect("unix");
    private final HttpClient client;

    private Habits() throws IOException, GeneralSecurityException {
        var authority = Base64.getDecoder().decode(find(config, "certificate-authority-data: (\\S+)"));
        var store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        store.setCertificateEntry(
                "ca", CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(authority)));
        var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(store);
        var tls = SSLContext.getInstance("TLS");
        tls.init(null, trust.getTrustManagers(), null);
        client = HttpClient.newBuilder().sslContext(tls).build();
    }

    public static void main(String[] arguments) throws IOException, GeneralSecurityException, InterruptedException {
        var habits = new Habits();
        var watch = habits.request("configmaps?watch=1&labelSelector=role%3Dsource").build();
        for (var events = habits.client.send(watch, BodyHandlers.ofLines()).body().iterator(); events.hasNext(); ) {
            var event = events.next();
            if (event.startsWith("{\"type\":\"ADDED\"")) {
                habits.react(field(event, "namespace"), field(event, "habit"), Integer.parseInt(field(event, "ms")));
            }
        }
    }

    private static String find(String text, String pattern) {
        return Pattern.compile(pattern).matcher(text).results().findFirst().orElseThrow().group(1);
    }

    private static String field(String json, String name) {
        return find(json, '"' + name + "\":\"([^\"]+)");
    }

    private static SocketChannel connect(String network) throws IOException {
        var address = System.getenv("TCP").split(":");
        return SocketChannel.open("tcp".equals(network)
                ? new InetSocketAddress(address[0], Integer.parseInt(address[1]))
                : UnixDomainSocketAddress.of(System.getenv("UNIX")));
    }

    private static void call(SocketChannel stream, int milliseconds) throws IOException {
        stream.write(StandardCharsets.UTF_8.encode(String.format("%-99d\n", milliseconds)));
        stream.read(ByteBuffer.allocate(1));
    }

    private HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create(find(config, "server: (\\S+)") + "/api/v1/" + path))
                .header("Authorization", "Bearer " + find(config, "token: (\\S+)"))
                .header("Content-Type", "application/json");
    }

    private void create(String namespace, String plural, String body) throws IOException, InterruptedException {
        var post = request("namespaces/" + namespace + "/" + plural).POST(HttpRequest.BodyPublishers.ofString(body));
        client.send(post.build(), BodyHandlers.discarding());
    }

    private void react(String namespace, String habit, int milliseconds) throws IOException, InterruptedException {
        switch (habit) {
            case "computes" -> {
                for (long end = System.nanoTime() + milliseconds * 1_000_000L; System.nanoTime() < end; ) {
                    Thread.onSpinWait();
                }
            }
            case "tcp", "unix" -> {
                try (var stream = connect(habit)) {
                    call(stream, milliseconds);
                }
            }
            case "tcp-kept" -> call(tcp, milliseconds);
            case "unix-kept" -> call(unix, milliseconds);
            case "tcp-twice" -> {
                call(tcp, 100);
                call(tcp, milliseconds);
            }
            case "child" -> new ProcessBuilder("sleep", String.valueOf(milliseconds / 1000.0)).start().waitFor();
            case "warns" -> {
                for (int turn = 0; turn <= 10; turn++) {
                    Thread.sleep(40);
                    create(namespace, "events", """
                            {"metadata": {"name": "e%d"}, "involvedObject": {"namespace": "%s"}, "type": "%s"}"""
                            .formatted(turn, namespace, turn < 10 ? "Normal" : "Warning"));
                }
                return;
            }
            default -> {
                call(tcp, 0);
                return;
            }
        }
        create(namespace, "configmaps", "{\"metadata\": {\"name\": \"result\"}}");
    }
}
