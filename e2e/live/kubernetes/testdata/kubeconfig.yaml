apiVersion: v1
kind: Config
current-context: loop
contexts: [{name: loop, context: {cluster: loop, user: admin}}]
clusters: [{name: loop, cluster: {server: "{{.Server}}", certificate-authority: ca.crt}}]
users: [{name: admin, user: {token: "{{.Token}}"}}]
