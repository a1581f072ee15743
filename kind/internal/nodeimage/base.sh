# Turns a Debian root file system into a kind node without Kubernetes. /src holds kind's images/base/files.
set -eu
cd /src
find . -type f | while read -r file; do
	case $file in
	*/bin/*) mode=755 ;;
	*) mode=644 ;;
	esac
	install -D -m $mode "$file" "/$file"
done
cd /

# Nothing starts at boot but what a node needs.
rm -f /etc/systemd/system/*.wants/* /lib/systemd/system/multi-user.target.wants/* \
	/lib/systemd/system/local-fs.target.wants/* /lib/systemd/system/basic.target.wants/* \
	/lib/systemd/system/sockets.target.wants/*udev* /lib/systemd/system/sockets.target.wants/*initctl* \
	/lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service
echo ReadKMsg=no >>/etc/systemd/journald.conf
ln -sf /lib/systemd/systemd /sbin/init

mkdir -p /opt/cni /etc/cni/net.d /etc/kubernetes/manifests /kind/manifests /kind/images /kind/programs
ln -s /usr/lib/cni /opt/cni/bin
ln -s /usr/bin/containerd /usr/local/bin/containerd

# Without CAP_SYS_RESOURCE, a container that asks for a lower OOM score or a higher limit never starts.
sed -i 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' /etc/containerd/config.toml

# Every container sees /kind/programs, and the control plane's images only link to it.
# So all nodes share one copy of each program, on disk and in memory, and none has to unpack it.
ctr oci spec | jq 'del(.process.rlimits) |
	.mounts += [{destination: "/kind/programs", source: "/kind/programs", type: "bind", options: ["rbind", "ro"]}]' \
	>/etc/containerd/cri-base.json

cat >/etc/systemd/system/load-images.service <<'UNIT'
[Unit]
Description=Load the images in /kind/images
After=containerd.service
Before=kubelet.service

[Service]
Type=oneshot
ExecStart=/usr/bin/find /kind/images -name *.tar -exec ctr -n k8s.io images import {} \;

[Install]
WantedBy=multi-user.target
UNIT

systemctl enable kubelet.service containerd.service undo-mount-hacks.service load-images.service
systemctl mask systemd-binfmt.service
