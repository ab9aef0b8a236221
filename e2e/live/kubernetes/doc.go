// Package kubernetes runs the Helm chart in a closed loop on Kubernetes' real controllers.
//
// Real: etcd, kube-apiserver, kube-controller-manager, KEDA's operator and metrics server, Helm, the watcher,
// PostgreSQL and River's workers. Stand-ins: the scheduler and the kubelet, for which each pod is a process, and the
// cluster's DNS and Services, for which KEDA has an HTTP proxy. No image is built, and no container runs.
//
// KEDA and the watcher cannot be told to listen on loopback alone, so everything runs in a network namespace that has nothing else.
// It takes half an hour, and so runs only with the flag -kubernetes, which "make kubernetes" gives.
package kubernetes
