package controlplane

// Marks that steer the stand-in for the kubelet, whose rules are in stages.yaml.
const (
	// Behaviour is an annotation for pods and their templates. Its value is CrashLoop, Unready or Attaches.
	// A pod without it is Ready as soon as it has a node.
	Behaviour = "shakedown.test/behaviour"
	// CrashLoop keeps a pod's containers in CrashLoopBackOff.
	CrashLoop = "crash-loop"
	// Unready lets them run, but never pass their readiness probe.
	Unready = "unready"
	// Attaches keeps a pod from starting while a pod on another node has one of its ReadWriteOnce volumes.
	// Such a pod starts only during [Cluster.Settle] or [Cluster.Drain].
	Attaches = "attaches"

	// Provisioner is the CSI driver for which the cluster makes volumes, also during those two calls.
	// Its StorageClass must be WaitForFirstConsumer.
	Provisioner = "disk.csi.example"

	// KubeletStopped is a label for nodes. Pods on such a node neither start nor finish terminating.
	// [Cluster.Load] puts it on every node that is not Ready.
	KubeletStopped = "shakedown.test/kubelet-stopped"

	// statusGiven is an annotation for pods whose status comes from their manifest.
	statusGiven = "shakedown.test/status-given"
)
