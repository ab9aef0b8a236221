//go:build live && linux

package kubernetes

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/chart"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

// toleranceGate is on by default from Kubernetes 1.35, which conda-forge does not have.
const toleranceGate = "--feature-gates=HPAConfigurableTolerance=true"

// A cluster is one control plane, which the tests share. Each fleet has a namespace of its own.
type cluster struct {
	folder  string
	api     *api
	kubelet *kubelet
	network *network
	// postgres is the superuser's URL of a server on which each fleet may have a database.
	postgres string
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{folder: t.TempDir(), postgres: testenv.Postgres(t, "--max_connections=1500")}
	c.startKubernetes(t)
	c.kubelet = startKubelet(t, c.api)
	c.network = startNetwork(t, c.api, c.kubelet)
	c.startKEDA(t)
	return c
}

func (c *cluster) startKubernetes(t *testing.T) {
	authority, token := c.writeCertificate(t), rand.Text()
	c.write(t, "tokens.csv", token+",admin,admin,system:masters\n")
	etcd := testenv.Serve(t, "ready to serve client requests", func(port string) *exec.Cmd {
		url := "http://127.0.0.1:" + port
		return c.command(t, "etcd", "--data-dir=etcd", "--listen-client-urls="+url, "--advertise-client-urls="+url, "--listen-peer-urls=http://127.0.0.1:0")
	})
	server := "https://" + testenv.Serve(t, "Serving securely", func(port string) *exec.Cmd {
		return c.command(t, "kube-apiserver", "--etcd-servers=http://"+etcd, "--bind-address=127.0.0.1", "--secure-port="+port,
			"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", toleranceGate,
			"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
			"--service-account-issuer=https://127.0.0.1", "--service-account-key-file=tls.key", "--service-account-signing-key-file=tls.key",
			"--etcd-compaction-interval=0", // conda-forge's etcd is too old to keep the server's caches abreast of one
			// With these it passes the HPA's requests on to KEDA's metrics server.
			"--proxy-client-cert-file=tls.crt", "--proxy-client-key-file=tls.key", "--requestheader-client-ca-file=ca.crt",
			"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group")
	})
	c.api = newAPI(server, token, authority)
	c.write(t, "kubeconfig", render(t, "kubeconfig.yaml", map[string]any{"Server": server, "Token": token}))
	await(t, 2*time.Minute, "the API server is ready", func() bool { return c.api.call(http.MethodGet, "/readyz", nil, nil) == nil })
	testenv.Serve(t, "Caches are synced", func(string) *exec.Cmd {
		return c.command(t, "kube-controller-manager", "--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false", toleranceGate,
			"--controllers=deployment,replicaset,horizontalpodautoscaling,serviceaccount")
	})
}

func (c *cluster) startKEDA(t *testing.T) {
	c.shell(t, "default", "", `kubectl create --filename "$1" && kubectl wait --for=condition=established crd --all`, chart.KEDAsCRDs(t))
	operator := testenv.Serve(t, "Starting Metrics Service gRPC Server", func(port string) *exec.Cmd {
		cmd := c.command(t, "operator", "--cert-dir=.", "--metrics-service-bind-address=127.0.0.1:"+port,
			"--enable-prometheus-metrics=false", "--health-probe-bind-address=0")
		cmd.Env = append(cmd.Env, "HTTP_PROXY="+c.network.proxy.URL)
		return cmd
	})
	adapter := testenv.Serve(t, "Serving securely", func(port string) *exec.Cmd {
		return c.command(t, "adapter", "--cert-dir=.", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
			"--bind-address=127.0.0.1", "--secure-port="+port, "--port=0", "--metrics-service-address="+operator,
			"--lister-kubeconfig=kubeconfig", "--authentication-kubeconfig=kubeconfig", "--authorization-kubeconfig=kubeconfig")
	})
	_, port, _ := net.SplitHostPort(adapter)
	c.apply(t, "default", "metrics-server.yaml", map[string]any{"Port": port})
	c.shell(t, "default", "", "kubectl wait --for=condition=available --timeout=2m apiservice/v1beta1.external.metrics.k8s.io")
}

// command inherits no variable, so that it can find no other cluster and no cloud's credentials.
func (c *cluster) command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Tool(t, "kubernetes", program), args...)
	cmd.Dir, cmd.Env = c.folder, []string{
		"HOME=" + c.folder, "KUBECONFIG=" + filepath.Join(c.folder, "kubeconfig"),
		"WATCH_NAMESPACE=", "POD_NAMESPACE=default", "KEDA_CLUSTER_OBJECT_NAMESPACE=default",
	}
	return cmd
}

// shell runs a script at the top of the checkout, with kubectl and helm set to a namespace.
func (c *cluster) shell(t *testing.T, namespace, input, script string, args ...string) {
	t.Helper()
	const prelude = `kubectl() { "$KUBECTL" --namespace "$HELM_NAMESPACE" "$@"; }; helm() { "$HELM" "$@"; }; `
	cmd := exec.Command("bash", append([]string{"-euc", prelude + script, "script"}, args...)...)
	cmd.Dir, cmd.Stdin = testenv.Root(t), strings.NewReader(input)
	cmd.Env = []string{
		"HOME=" + c.folder, "KUBECONFIG=" + filepath.Join(c.folder, "kubeconfig"), "HELM_NAMESPACE=" + namespace,
		"KUBECTL=" + testenv.Tool(t, "kubernetes", "kubectl"), "HELM=" + testenv.Tool(t, "helm", "helm"),
	}
	printed, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, printed)
}

func (c *cluster) apply(t *testing.T, namespace, manifest string, values map[string]any) {
	t.Helper()
	c.shell(t, namespace, render(t, manifest, values), "kubectl create --filename -")
}

func render(t *testing.T, name string, values map[string]any) string {
	var text strings.Builder
	require.NoError(t, template.Must(template.ParseFiles("testdata/"+name)).Option("missingkey=error").Execute(&text, values))
	return text.String()
}

func (c *cluster) write(t *testing.T, name, content string) {
	require.NoError(t, os.WriteFile(filepath.Join(c.folder, name), []byte(content), 0o600))
}

// writeCertificate makes one that is its own authority, and serves every server and client. KEDA fixes the files' names.
func (c *cluster) writeCertificate(t *testing.T) (authority *x509.CertPool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	fields := &x509.Certificate{
		Subject: pkix.Name{CommonName: "cluster"}, NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, fields, fields, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)

	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	c.write(t, "ca.crt", string(public))
	c.write(t, "tls.crt", string(public))
	c.write(t, "tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})))
	authority = x509.NewCertPool()
	authority.AppendCertsFromPEM(public)
	return authority
}
