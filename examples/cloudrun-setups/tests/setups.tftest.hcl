mock_provider "time" {}

mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      email  = "mocked@shop-1234.iam.gserviceaccount.com"
      member = "serviceAccount:mocked@shop-1234.iam.gserviceaccount.com"
    }
  }
}

variables {
  project        = "shop-1234"
  image          = "worker"
  business_hours = true
  blue           = { revision = "orders-00007-abc", percent = 80 }
}

run "setups" {
  command = plan

  assert {
    condition     = module.business_hours.crema_spec.scaledObjects[0].spec.minReplicaCount == 5 && module.business_hours.watcher_environment.SCALESIGNAL_MIN_INSTANCES == "5"
    error_message = "The minimum must reach CREMA and any watcher."
  }
  assert {
    condition     = module.business_hours.environment.SCALESIGNAL_MIN_INSTANCES == "1"
    error_message = "The workers must keep the environment that they have at night, or they would be redeployed."
  }
  assert {
    condition = yamldecode(google_parameter_manager_parameter_version.own_crema.parameter_data).spec.scaledObjects[*].spec.scaleTargetRef.name == [
      "projects/shop-1234/locations/us-central1/workerpools/mail", "projects/shop-1234/locations/us-central1/workerpools/video",
    ] && alltrue([for fleet in module.own_crema : fleet.crema_identity == null])
    error_message = "One CREMA must scale both fleets."
  }
  assert {
    condition     = endswith(module.http.crema_spec.scaledObjects[0].spec.scaleTargetRef.name, "/services/storefront") && module.http.crema_spec.scaledObjects[0].spec.minReplicaCount == 3
    error_message = "The service must keep the instances that carry its traffic."
  }
  assert {
    condition     = google_cloud_run_v2_worker_pool.blue_green.instance_splits[*].percent == tolist([20, 80]) && !strcontains(module.blue_green.demand_query, "revision")
    error_message = "The revisions must share one count, which the query takes from both."
  }
}
