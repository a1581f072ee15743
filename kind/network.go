package kind

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const cniConfig = `{"cniVersion": "0.3.1", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "routes": [{"dst": "0.0.0.0/0"}], "ranges": [[{"subnet": %q}]]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}
]}`

// wirePods does the work of kind's network plugin, which has no image offline:
// each node gets its own range for pods, and a route to every other node's.
// It waits for the Nodes of those that have just joined, since kubeadm doesn't.
func (c *Cluster) wirePods(ctx context.Context, joined ...string) error {
	if !c.offline {
		return nil
	}
	ranges := map[string]string{}
	if err := await(ctx, "every Node to get a pod range", func(ctx context.Context) error {
		registered, err := c.registeredNodes(ctx)
		for _, node := range registered {
			if node.Spec.PodCIDR == "" {
				return fmt.Errorf("%s has none", node.Name)
			}
			ranges[node.Name] = node.Spec.PodCIDR
		}
		if i := slices.IndexFunc(joined, func(name string) bool { return ranges[name] == "" }); i >= 0 && err == nil {
			return fmt.Errorf("%s has not registered", joined[i])
		}
		return err
	}); err != nil {
		return err
	}
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return err
	}
	return c.onEachNode(ctx, func(node Node) error {
		if ranges[node.Name] == "" {
			return nil
		}
		_, err := c.Exec(ctx, node.Name, "sh", "-ec", wiring(node, nodes, ranges))
		return err
	})
}

func wiring(node Node, nodes []Node, ranges map[string]string) string {
	masquerade := "POSTROUTING -s " + podSubnet + " ! -d " + podSubnet + " -j MASQUERADE"
	lines := []string{
		// The pod network turns this on only with a node's first pod. Until then, its node ports would drop every packet.
		"echo 1 >/proc/sys/net/ipv4/ip_forward",
		"iptables -w -t nat -C " + masquerade + " 2>/dev/null || iptables -w -t nat -A " + masquerade,
	}
	for _, other := range nodes {
		if other.Name != node.Name && other.Address != "" && ranges[other.Name] != "" {
			lines = append(lines, "ip route replace "+ranges[other.Name]+" via "+other.Address)
		}
	}
	return strings.Join(append(lines,
		"mkdir -p /etc/cni/net.d",
		"echo '"+fmt.Sprintf(cniConfig, ranges[node.Name])+"' >/run/pods.conflist",
		// Debian's containerd notices a write, but not a file that is moved into place.
		"cmp -s /run/pods.conflist /etc/cni/net.d/10-pods.conflist || "+
			"cp /run/pods.conflist /etc/cni/net.d/10-pods.conflist"), "\n")
}

// kind's own configuration keeps sending to a dead manager until each client gives up. This one retries on another,
// and closes the dead one's connections. An API server whose etcd restarts counts as dead, or a kubelet would wait on
// it before it starts that very etcd. Three checks in a row must fail, which takes longer than an election.
const balancerConfig = `global
  maxconn 2000
  hard-stop-after 2s
defaults
  mode tcp
  retries 3
  option redispatch 1
  timeout connect 2s
  timeout client 1h
  timeout server 1h
frontend control-plane
  bind *:6443
  default_backend kube-apiservers
backend kube-apiservers
  option allbackups
  option httpchk GET /readyz
`

// A check may take as long as "inter". If all managers are that slow, the unchecked backups still take requests.
const balancerServer = `  server %[1]s %[2]s:6443 check check-ssl verify none inter 6s fastinter 500ms downinter 1s fall 3 rise 1 on-marked-down shutdown-sessions
  server %[1]s-backup %[2]s:6443 backup
`

// balance points the load balancer, if there is one, at the nodes that are managers now.
func (c *Cluster) balance(ctx context.Context) error {
	containers, err := c.containers(ctx)
	i := slices.IndexFunc(containers, func(n Node) bool { return n.Role == balancer })
	if i < 0 {
		return err
	}
	config := balancerConfig
	for _, node := range containers {
		if node.Address != "" && (node.Role == Manager || node.Role == Worker && c.runsAPIServer(ctx, node.Name)) {
			config += fmt.Sprintf(balancerServer, node.Name, node.Address)
		}
	}
	name := containers[i].Name
	if _, err := c.ExecInput(ctx, name, strings.NewReader(config), "cp", "/dev/stdin", "/usr/local/etc/haproxy/haproxy.cfg"); err != nil {
		return err
	}
	_, err = c.Exec(ctx, name, "kill", "-s", "HUP", "1")
	return err
}

func (c *Cluster) runsAPIServer(ctx context.Context, node string) bool {
	_, err := c.Exec(ctx, node, "test", "-e", "/etc/kubernetes/manifests/kube-apiserver.yaml")
	return err == nil
}

// Dial connects to a TCP port of a node, such as a NodePort. It doesn't need the API server.
func (c *Cluster) Dial(ctx context.Context, node string, port int) (net.Conn, error) {
	address, err := c.address(ctx, node)
	if err != nil {
		return nil, err
	}
	// Another engine may run in a virtual machine or a user namespace, where this host can't reach its addresses.
	if !c.offline {
		return c.tunnel(ctx, node, address, port)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
	if err != nil && !errors.Is(err, syscall.ECONNREFUSED) {
		addresses.Delete(node) // The node may have been restarted, and have another address.
	}
	return conn, err
}

// addresses has those of the containers that were dialled, by name. All handles share it, because the one that
// replaces a machine is not the one that a probe dials with.
var addresses sync.Map

// address remembers its answers, since a probe dials many times a second.
func (c *Cluster) address(ctx context.Context, name string) (string, error) {
	if known, ok := addresses.Load(name); ok {
		return known.(string), nil
	}
	node, err := c.Node(ctx, name)
	if err != nil {
		return "", err
	}
	if node.Address == "" {
		return "", fmt.Errorf("node %s is %s, and has no address", name, node.State)
	}
	addresses.Store(name, node.Address)
	return node.Address, nil
}

// tunnel carries a connection over the standard streams of a shell in the node.
func (c *Cluster) tunnel(ctx context.Context, node, address string, port int) (net.Conn, error) {
	const relay = `exec 3<>"/dev/tcp/$0/$1" 4<&0; cat <&3 & cat <&4 >&3 & wait -n; kill $(jobs -p) 2>/dev/null`
	near, far := net.Pipe()
	cmd := c.engine.Command(context.WithoutCancel(ctx), "exec", "--interactive", node, "bash", "-c", relay, address,
		strconv.Itoa(port))
	cmd.Stdin, cmd.Stdout = far, far
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, near.Close(), far.Close())
	}
	go func() { _, _ = cmd.Wait(), far.Close() }()
	return near, nil
}
