#include <optional>
#include <variant>

#include "options.hpp"
#include "views.hpp"

namespace trbm::python {
namespace {

Settings settings_from(const py::dict& given) {
  Settings settings;
  for_each_setting([&](const char* name, auto member) { Reader{given}(name, settings.*member); });
  return settings;
}

py::dict settings_of(const Trainer& trainer) {
  py::dict chosen;
  for_each_setting(
      [&](const char* name, auto member) { chosen[name] = write(trainer.settings().*member); });
  return chosen;
}

py::dict record_of(const Epoch& epoch) {
  py::dict record;
  record["epoch"] = epoch.epoch;
  record["updates"] = epoch.updates;
  record["reconstruction_error"] = epoch.reconstruction_error;
  record["validation_score"] = epoch.validation_score;
  return record;
}

py::list history_of(const Trainer& trainer) {
  py::list records;
  for (const Epoch& epoch : trainer.history()) records.append(record_of(epoch));
  return records;
}

/// The options borrow the Python objects, so the core may copy them without the GIL.
FitOptions fit_options(const DataView& validation, py::handle on_epoch, py::handle cluster) {
  FitOptions options;
  options.validation = validation.data;
  options.on_epoch = [on_epoch](const Epoch& epoch) {
    const py::gil_scoped_acquire acquired;
    return on_epoch(record_of(epoch)).cast<bool>();
  };
  if (cluster.is_none()) return options;
  options.cluster.rank = cluster.attr("rank").cast<int>();
  options.cluster.ranks = cluster.attr("ranks").cast<int>();
  options.cluster.sum = [cluster](Cluster::Buffer buffer) {
    const py::gil_scoped_acquire acquired;
    const auto sum = [&]<class T>(std::span<T> values) {
      // Any base object stops NumPy from copying.
      cluster.attr("sum")(py::array_t<T>(std::ssize(values), values.data(), cluster));
    };
    std::visit(sum, buffer);
  };
  return options;
}

void fit(Trainer& trainer, const DataView& x, const DataView& validation, py::handle on_epoch,
         py::handle cluster, const Run& run, const std::optional<std::string>& checkpoint) {
  const FitOptions options = fit_options(validation, on_epoch, cluster);
  const py::gil_scoped_release released;
  if (checkpoint) {
    trainer.resume(*checkpoint, x.data, options, run.options);
  } else {
    trainer.fit(x.data, options, run.options);
  }
}

void partial_fit(Trainer& trainer, const DataView& x, const DataView& validation,
                 py::handle on_epoch, py::handle cluster, const Run& run) {
  const FitOptions options = fit_options(validation, on_epoch, cluster);
  without_gil([&] { trainer.partial_fit(x.data, options, run.options); });
}

py::list wild_cells_of(const Trainer& trainer) {
  py::list cells;
  for (const auto& [sequence, frame, column] : trainer.wild_cells()) {
    cells.append(py::make_tuple(sequence, frame, column));
  }
  return cells;
}

py::dict gradient_of(const Model& model, const DataView& x, const py::dict& given, const Run& run) {
  const Settings settings = settings_from(given);
  return to_numpy(without_gil([&] { return gradient(model, x.data, settings, run.options); }));
}

Trainer make_trainer(const py::dict& given, const Model* start, std::int64_t updates,
                     const py::dict& earlier) {
  const Settings settings = settings_from(given);
  return start != nullptr ? Trainer(*start, settings, updates, settings_from(earlier))
                          : Trainer(settings);
}

}  // namespace

void bind_training(py::module_& module) {
  const auto& diverged =
      py::register_local_exception<Diverged>(module, "Diverged", PyExc_RuntimeError);
  diverged.doc() = "Training blew up. The estimator is as it was before the call.";
  py::class_<Trainer>(module, "Trainer")
      .def(py::init(&make_trainer))
      .def("fit", &fit)
      .def("partial_fit", &partial_fit)
      .def("checkpoint", [](const Trainer& trainer) { return py::bytes(trainer.checkpoint()); })
      .def("has_model", [](const Trainer& trainer) { return trainer.has_model(); })
      .def("model", [](const Trainer& trainer) { return trainer.model(); })
      .def("settings", &settings_of)
      .def("warnings", &Trainer::warnings)
      .def("wild_cells", &wild_cells_of)
      .def("history", &history_of);
  module.def("gradient", &gradient_of);
  module.def("find_angles", [](const DataView& x) {
    return write(without_gil([&] { return find_angles(x.data, {.threads = 1}); }));
  });
}

}  // namespace trbm::python
