package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
)

type pods struct {
	config *rest.Config
	spdy   bool
}

// run gives what the command prints.
func (p pods) run(ctx context.Context, namespace, pod string, command []string, input string) (string, error) {
	address, err := url.Parse(fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s/exec", p.config.Host, namespace, pod))
	if err != nil {
		return "", err
	}
	address.RawQuery = url.Values{"command": command, "stdin": {"1"}, "stdout": {"1"}, "stderr": {"1"}}.Encode()
	executor, err := remotecommand.NewWebSocketExecutor(p.config, http.MethodGet, address.String())
	if p.spdy {
		executor, err = remotecommand.NewSPDYExecutor(p.config, http.MethodPost, address)
	}
	if err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	streams := remotecommand.StreamOptions{Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr}
	if err := executor.StreamWithContext(ctx, streams); err != nil {
		return "", fmt.Errorf("%w: %s", err, stderr.String())
	}
	return strings.TrimSpace(stdout.String()), nil
}
