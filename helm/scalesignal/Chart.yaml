apiVersion: v2
name: scalesignal
description: Sizes a Deployment of queue workers on a wait target, through KEDA
type: application
version: 0.3.0
appVersion: 0.3.0
home: https://github.com/scalesignal/scalesignal
