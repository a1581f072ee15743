package placement

import corev1 "k8s.io/api/core/v1"

// AddLike adds an absent node with the labels, taints and resources of a template. It has the attach limits of the
// node named csiName, if there is one.
func (c *Cluster) AddLike(template *corev1.Node, name, csiName string) *Node {
	return c.addNode(copyNode(template, name), csiName)
}

// Admits applies the pod's tolerations, selectors and volumes to a new node like the template. It also names the taint
// that refuses, if one does.
func (c *Cluster) Admits(shape *Shape, template *corev1.Node) (Filter, string) {
	c.Work++
	node := &Node{Object: copyNode(template, "a new node")}
	node.sortTaints()
	c.noteTaints(node)
	r := c.reachOf(shape).refuses(node)
	if r.filter == Tainted {
		return Tainted, node.taints[r.index].ToString()
	}
	return r.filter, ""
}

// FilterOn applies the filters that depend on the cluster's state to a present node that Admits the pod.
func (c *Cluster) FilterOn(shape *Shape, node *Node) Filter {
	c.Work++
	c.resolve(shape.group)
	c.reachOf(shape)
	return c.refuses(shape, node).filter
}
