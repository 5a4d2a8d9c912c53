package node

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// dnsAddress is the clusterDNS of kubelet.yaml.
	dnsAddress = "10.96.0.10:53"
	dnsSuffix  = ".svc.cluster.local."

	apiAddress = "10.96.0.1:443"
)

// serveServices stands in for DNS and kube-proxy. It starts forwarding a Service's ports when the Service's name is first looked up.
func (n *Node) serveServices(ctx context.Context, apiServer string) error {
	ctx = context.WithoutCancel(ctx)
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", dnsAddress)
	if err != nil {
		return err
	}
	var served sync.Map
	go func() {
		for {
			packet := make([]byte, 1500)
			size, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			go func() { _, _ = conn.WriteTo(n.answer(ctx, packet[:size], &served), from) }() // The resolver asks again.
		}
	}()
	return forward(ctx, apiAddress, func() (string, error) { return apiServer, nil })
}

func (n *Node) answer(ctx context.Context, packet []byte, served *sync.Map) []byte {
	var m dnsmessage.Message
	if m.Unpack(packet) != nil || len(m.Questions) != 1 {
		return nil
	}
	q, service := m.Questions[0], &corev1.Service{}
	m.Response, m.Authoritative, m.RecursionAvailable, m.Additionals = true, true, true, nil
	host, inCluster := strings.CutSuffix(q.Name.String(), dnsSuffix)
	name, namespace, _ := strings.Cut(host, ".")
	if !inCluster || n.kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, service) != nil {
		m.RCode = dnsmessage.RCodeNameError
	} else if ip, err := netip.ParseAddr(service.Spec.ClusterIP); err == nil && q.Type == dnsmessage.TypeA {
		if _, known := served.LoadOrStore(service.UID, true); !known {
			for _, port := range service.Spec.Ports {
				// A failure shows as a refused connection.
				_ = forward(ctx, net.JoinHostPort(ip.String(), strconv.Itoa(int(port.Port))), func() (string, error) { return n.endpoint(ctx, service, port) })
			}
		}
		m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: ip.As4()}}}
	}
	reply, _ := m.Pack() // It was unpacked, so it packs.
	return reply
}

// endpoint picks one of a Service's pods that are ready.
func (n *Node) endpoint(ctx context.Context, service *corev1.Service, port corev1.ServicePort) (string, error) {
	pods := &corev1.PodList{}
	if err := n.kube.List(ctx, pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector)); err != nil {
		return "", err
	}
	var endpoints []string
	for i := range pods.Items {
		pod := &pods.Items[i]
		for _, p := range pod.Spec.Containers[0].Ports {
			if Serving(pod) && (p.Name == port.TargetPort.String() || p.ContainerPort == port.TargetPort.IntVal) {
				endpoints = append(endpoints, net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(p.ContainerPort))))
			}
		}
	}
	if endpoints == nil {
		return "", errors.New("no pod is ready")
	}
	return endpoints[rand.N(len(endpoints))], nil //nolint:gosec // As kube-proxy does.
}

// Serving reports whether a Service would send a pod new connections.
func Serving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// forward listens on address, and forwards each connection to the address that target returns.
func forward(ctx context.Context, address string, target func() (string, error)) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go splice(ctx, conn, target)
		}
	}()
	return nil
}

func splice(ctx context.Context, from net.Conn, target func() (string, error)) {
	defer from.Close()
	address, err := target()
	if err != nil {
		return
	}
	to, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer to.Close()
		_, _ = io.Copy(to, from)
	}()
	_, _ = io.Copy(from, to)
}
