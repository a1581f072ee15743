package upgrade

// KubeletSkew is how many minor versions a kubelet or kube-proxy of this minor may be behind the API server.
func KubeletSkew(minor int) int {
	if minor < 25 {
		return 2
	}
	return 3
}
