package flux

import (
	"context"
	"errors"
	"sync"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
)

const (
	// watchTime is how long the API server is asked to keep a watch open.
	watchTime = 10 * time.Minute

	// reconnectDelay keeps a watch that ends at once from causing a busy loop.
	reconnectDelay = time.Second

	// retryDelay is the wait after an outage or an expired version, which are likely to pass.
	retryDelay = 5 * time.Second
)

// Start watches each kind from its first Read until ctx ends.
func (c *Client) Start(ctx context.Context) error {
	var all sync.WaitGroup
	for _, k := range c.kinds {
		all.Go(func() {
			select {
			case <-k.wanted:
				c.follow(ctx, k)
			case <-ctx.Done():
			}
		})
	}
	all.Wait()
	return nil
}

// follow reports a kind's changes. While it cannot watch, it reports the whole kind at each poll.
func (c *Client) follow(ctx context.Context, k *kind) {
	var logged string
	for wait := time.Duration(0); sleep(ctx, wait); {
		objects, version, err := c.open(ctx, k)
		// This covers every change before the version that the watch starts from.
		c.Changed(Reference{Kind: k.name})
		if err == nil {
			err = c.watch(ctx, k, objects, version)
		}
		wait = min(c.Poll, retryDelay)
		if errors.Is(err, errNotServed) || kerrors.IsForbidden(err) {
			wait = c.Poll
			if err.Error() != logged {
				logged = err.Error()
				c.Log.Info("Cannot watch Flux sources; polling instead", "kind", k.name, "cause", logged)
			}
		}
	}
}

// open returns a client for a kind's objects, and the resource version to watch from.
func (c *Client) open(ctx context.Context, k *kind) (metadata.ResourceInterface, string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	served, err := c.discover(ctx, k)
	if err != nil {
		return nil, "", err
	}
	objects := c.metadata.Resource(served)
	list, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, "", err
	}
	return objects, list.ResourceVersion, nil
}

// watch reports changes until it can no longer resume from the last resource version.
func (c *Client) watch(ctx context.Context, k *kind, objects metadata.ResourceInterface, version string) error {
	for wait := time.Duration(0); sleep(ctx, wait); wait = reconnectDelay {
		w, err := objects.Watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchTime.Seconds()))})
		if err != nil {
			return err
		}
		for event := range w.ResultChan() {
			o, ok := event.Object.(*metav1.PartialObjectMetadata)
			if !ok {
				w.Stop()
				return kerrors.FromObject(event.Object)
			}
			version = o.ResourceVersion
			if event.Type != watch.Bookmark {
				c.Changed(Reference{Kind: k.name, Namespace: o.Namespace, Name: o.Name})
			}
		}
	}
	return ctx.Err()
}

// sleep waits, and returns false if ctx has ended.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return ctx.Err() == nil
}
