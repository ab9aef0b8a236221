# The app's scale rule. It queries Log Analytics as the scaler, or else asks the watcher.
# Neither kind of rule can sign in with a managed identity.

locals {
  query_rules = [for scaler in var.scaler[*] : {
    name             = local.waits ? "size" : "demand"
    custom_rule_type = "azure-log-analytics"
    metadata = tomap(merge(local.trigger, {
      workspaceId = azurerm_log_analytics_workspace.this.workspace_id
      tenantId    = scaler.tenant_id
      clientId    = scaler.client_id
    }))
    identity_id    = tostring(null)
    authentication = [{ secret_name = scaler.secret_name, trigger_parameter = "clientSecret" }]
  }]

  # KEDA takes any status but 200 as an error, so the fleet holds its size while the watcher has none.
  watcher_rules = [for index in range(local.serves_size ? 1 : 0) : {
    name             = "size"
    custom_rule_type = "metrics-api"
    metadata = tomap({
      url                   = "https://${azurerm_container_app.watcher[index].ingress[0].fqdn}/size"
      format                = "json"
      valueLocation         = "instances"
      targetValue           = local.trigger.threshold
      activationTargetValue = local.trigger.activationThreshold
      authMode              = "bearer"
    })
    identity_id    = tostring(null)
    authentication = [{ secret_name = local.size_secret, trigger_parameter = "token" }]
  }]
}
