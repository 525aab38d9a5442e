from django.urls import path

from experiments.views import imbalance, oversampling, runs, simulation, transfers

app_name = "experiments"
urlpatterns = [
    path("", runs.list_benchmarks, name="benchmarks"),
    path("new/imbalance/", imbalance.create_benchmark, name="new_imbalance"),
    path("new/oversampling/", oversampling.create_benchmark, name="new_oversampling"),
    path("new/simulation/", simulation.create_benchmark, name="new_simulation"),
    path("<int:benchmark_id>/", runs.show_benchmark, name="benchmark"),
    *(
        path(
            f"<int:benchmark_id>/{name}/",
            runs.run_action,
            {"action": name},
            name=f"{name}_benchmark",
        )
        for name in runs.ACTIONS
    ),
    path("<int:benchmark_id>/files/<name>", runs.download_results, name="benchmark_file"),
    path("data/<int:dataset_id>.csv", runs.download_dataset, name="benchmark_data"),
    path("rank/", transfers.create_transfer, name="new_transfer"),
    path("rank/<int:transfer_id>/", transfers.show_transfer, name="transfer"),
    path("rank/<int:transfer_id>.csv", transfers.download_transfer, name="transfer_csv"),
]
