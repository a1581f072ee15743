package suites

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/shakedown-k8s/shakedown/chaos"
	"github.com/shakedown-k8s/shakedown/chaos/faults"
)

// reach returns the base URL of a Service, and the transport that gets there. On kind that is direct, which it has dial
// through the nodes' own kube-proxy, also while the API server is down. Elsewhere it is the API server's proxy.
func (l *lookout) reach(
	ctx context.Context, ref *serviceRef, scheme string, direct *http.Transport,
) (string, http.RoundTripper, error) {
	service, err := l.cluster.Client.CoreV1().Services(ref.namespace).Get(ctx, ref.name, metav1.GetOptions{})
	if err != nil {
		return "", nil, err
	}
	i := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool {
		if ref.port == "" {
			return len(service.Spec.Ports) == 1
		}
		return port.Name == ref.port || strconv.Itoa(int(port.Port)) == ref.port
	})
	if i < 0 {
		return "", nil, fmt.Errorf("name one of the ports of Service %s, as in %s:80", ref, ref)
	}
	port := service.Spec.Ports[i]
	if l.kind == nil {
		return l.throughAPIServer(ref, scheme, port)
	}
	direct.Proxy = nil
	direct.DialContext, err = l.throughNodes(ctx, service, port)
	return fmt.Sprintf("%s://%s.%s.svc:%d", scheme, ref.name, ref.namespace, port.Port), direct, err
}

func (l *lookout) throughAPIServer(
	ref *serviceRef, scheme string, port corev1.ServicePort,
) (string, http.RoundTripper, error) {
	transport, err := rest.TransportFor(l.cluster.Config)
	if err != nil {
		return "", nil, err
	}
	base := l.cluster.Client.CoreV1().RESTClient().Get().Namespace(ref.namespace).Resource("services").
		Name(fmt.Sprintf("%s:%s:%d", scheme, ref.name, port.Port)).SubResource("proxy").URL()
	return strings.TrimSuffix(base.String(), "/"), roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := transport.RoundTrip(request)
		// A hang may be either's. It counts against the Service, so that it can't pass.
		if err != nil && request.Context().Err() == nil {
			return nil, fmt.Errorf("%w without the API server: %w", chaos.ErrBlind, err)
		}
		return response, err
	}), nil
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// throughNodes makes a twin of the Service with a node port. The dialer stands for a load balancer in front of the
// nodes: it passes over those that a fault has stopped, and goes on to the next where one refuses.
func (l *lookout) throughNodes(ctx context.Context, service *corev1.Service, port corev1.ServicePort) (dialer, error) {
	if len(service.Spec.Selector) == 0 {
		return nil, fmt.Errorf("the Service %s has no selector", service.Name)
	}
	port.NodePort = 0
	twin := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: "shakedown-" + suffix()},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort, Selector: service.Spec.Selector, Ports: []corev1.ServicePort{port},
			PublishNotReadyAddresses: service.Spec.PublishNotReadyAddresses,
		},
	}
	if err := l.experiment.Prepare(ctx, &faults.Create{Object: twin}); err != nil {
		return nil, err
	}
	twin, err := l.cluster.Client.CoreV1().Services(twin.Namespace).Get(ctx, twin.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	list, err := l.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	nodePort := int(twin.Spec.Ports[0].NodePort)
	for _, node := range list.Items {
		l.lookUp(ctx, node.Name, nodePort)
	}
	var next atomic.Int64
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		// net/http lets a dial outlive its request, so without a limit a node that hangs would keep its turn for minutes.
		ctx, cancel := context.WithTimeout(ctx, nodeDialTimeout)
		defer cancel()
		err := errors.New("every node is stopped")
		for range list.Items {
			turn := next.Load()
			node := list.Items[turn%int64(len(list.Items))].Name
			if !l.stopped(node) {
				var conn net.Conn
				if conn, err = l.kind.Dial(ctx, node, nodePort); err == nil {
					return conn, nil
				}
			}
			next.CompareAndSwap(turn, turn+1)
			if ctx.Err() != nil {
				break
			}
		}
		return nil, err
	}, nil
}

const nodeDialTimeout = 10 * time.Second

// lookUp dials a node once, so that its address is known. To find that out takes a call of the container engine,
// which on a busy machine takes seconds.
func (l *lookout) lookUp(ctx context.Context, node string, port int) {
	if l.stopped(node) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, nodeDialTimeout)
	defer cancel()
	if conn, err := l.kind.Dial(ctx, node, port); err == nil { // The port may not be open yet.
		_ = conn.Close()
	}
}

func (l *lookout) stopped(node string) bool {
	return slices.ContainsFunc(l.experiment.Standing(), func(plan chaos.Plan) bool {
		return slices.Contains(plan.Stops, node)
	})
}
