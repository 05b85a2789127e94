package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
)

type cloud struct{ url string }

// find gives an empty id if there is no such bucket.
func (c cloud) find(ctx context.Context, name string) (string, error) {
	return c.call(ctx, http.MethodGet, "/buckets?name="+url.QueryEscape(name), nil)
}

func (c cloud) create(ctx context.Context, name string) (string, error) {
	body, err := json.Marshal(map[string]string{"name": name})
	if err != nil {
		return "", err
	}
	return c.call(ctx, http.MethodPost, "/buckets", body)
}

func (c cloud) remove(ctx context.Context, id string) error {
	_, err := c.call(ctx, http.MethodDelete, "/buckets/"+url.PathEscape(id), nil)
	return err
}

func (c cloud) call(ctx context.Context, method, path string, body []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK, http.StatusCreated:
		var bucket struct{ ID string }
		err := json.NewDecoder(response.Body).Decode(&bucket)
		return bucket.ID, err
	case http.StatusNoContent, http.StatusNotFound:
		return "", nil
	default:
		return "", fmt.Errorf("the cloud answered %s", response.Status)
	}
}
