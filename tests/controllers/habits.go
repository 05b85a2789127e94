// The controller that README.md describes.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	client http.Client
	kept   = map[string]net.Conn{"tcp": connect("tcp"), "unix": connect("unix")}
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func config(key string) string {
	return string(regexp.MustCompile(key + `: (\S+)`).FindSubmatch(must(os.ReadFile(os.Getenv("KUBECONFIG"))))[1])
}

func request(method, path, body string) io.Reader {
	sent := must(http.NewRequest(method, config("server")+"/api/v1/"+path, strings.NewReader(body)))
	sent.Header.Set("Authorization", "Bearer "+config("token"))
	sent.Header.Set("Content-Type", "application/json")
	return must(client.Do(sent)).Body
}

func connect(network string) net.Conn {
	return must(net.Dial(network, os.Getenv(strings.ToUpper(network))))
}

func call(stream net.Conn, milliseconds int) {
	must(fmt.Fprintf(stream, "%-99d\n", milliseconds))
	must(stream.Read(make([]byte, 1)))
}

func react(namespace, habit string, milliseconds int) {
	create := func(plural, body string) { must(io.ReadAll(request("POST", "namespaces/"+namespace+"/"+plural, body))) }
	switch habit {
	case "computes":
		for start := time.Now(); time.Since(start).Milliseconds() < int64(milliseconds); {
		}
	case "tcp", "unix":
		stream := connect(habit)
		call(stream, milliseconds)
		must(0, stream.Close())
	case "tcp-kept", "unix-kept":
		call(kept[strings.TrimSuffix(habit, "-kept")], milliseconds)
	case "tcp-twice":
		call(kept["tcp"], 100)
		call(kept["tcp"], milliseconds)
	case "child":
		must(exec.Command("sleep", fmt.Sprint(float64(milliseconds)/1000)).Output())
	case "warns":
		for turn, kind := range strings.Fields(strings.Repeat("Normal ", 10) + "Warning") {
			time.Sleep(40 * time.Millisecond)
			create("events", fmt.Sprintf(`{"metadata":{"name":"e%d"},"involvedObject":{"namespace":%q},"type":%q}`, turn, namespace, kind))
		}
		return
	case "idles":
		call(kept["tcp"], 0)
		return
	}
	create("configmaps", `{"metadata":{"name":"result"}}`)
}

func main() {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(base64.StdEncoding.DecodeString(config("certificate-authority-data"))))
	client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	for events := json.NewDecoder(request("GET", "configmaps?watch=1&labelSelector=role%3Dsource", "")); ; {
		var event struct {
			Type   string
			Object struct {
				Metadata struct{ Namespace string }
				Data     map[string]string
			}
		}
		must(0, events.Decode(&event))
		if source := event.Object; event.Type == "ADDED" {
			react(source.Metadata.Namespace, source.Data["habit"], must(strconv.Atoi(source.Data["ms"])))
		}
	}
}
