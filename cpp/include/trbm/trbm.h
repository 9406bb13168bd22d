/* The C interface of trbm, in C99. docs/c.md is its manual.
 *
 * Errors.   A function that can fail returns a trbm_status, and trbm_last_error() then gives the
 *           cause. No C++ exception leaves the library.
 * Handles.  A function that makes a handle stores it in its last argument, or NULL on failure. The
 *           caller releases it with the matching _free function, which accepts NULL. Handles may be
 *           freed in any order.
 * Results.  They go into the caller's buffers, row-major. `capacity` is the number of elements that
 *           a buffer holds, and one that is too small is refused before any work is done.
 * Values.   They are in the caller's units, and NaN means missing. Text and paths are UTF-8.
 * Threads.  Any number of threads may pass a handle as const at once. A call that takes a handle
 *           without const needs it to itself.
 */
#ifndef TRBM_H
#define TRBM_H

#include <stddef.h>
#include <stdint.h>

#include "trbm/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The library ---- */

typedef int trbm_status;
enum {
  TRBM_OK = 0,
  TRBM_INVALID_ARGUMENT = 1, /* Bad data, argument or model file. */
  TRBM_FILE_ERROR = 2,       /* A file cannot be read or written. */
  TRBM_DIVERGED = 3,         /* Training grew without bound. */
  TRBM_OUT_OF_MEMORY = 4,
  TRBM_CANCELLED = 5,     /* The progress callback asked to stop. */
  TRBM_INTERNAL_ERROR = 6 /* Anything else, such as a thread that cannot be started. */
};

/* Why this thread's latest call that returns a status failed, or "" if it succeeded. The text is
 * valid until the thread's next such call. */
TRBM_API const char* trbm_last_error(void);
/* The same for that call's warnings, one a line, such as an estimate that ran out of budget. */
TRBM_API const char* trbm_last_warning(void);
/* The release of the library that is loaded, as "major.minor.patch". */
TRBM_API const char* trbm_version(void);
/* The instruction set in use, such as "avx2". Fails if TRBM_KERNELS names one that cannot run. */
TRBM_API trbm_status trbm_kernel_set(const char** name);

/* ---- Data ---- */

/* A list of sequences, each frames x columns. It points at the caller's memory, which must stay
 * valid while calls use it. Results with a row per frame hold the sequences end to end. */
typedef struct trbm_data trbm_data;

/* The type of the values in a sequence. */
typedef int trbm_scalar;
enum {
  TRBM_FLOAT32 = 0,
  TRBM_FLOAT64 = 1,
  TRBM_UINT8 = 2,
  TRBM_INT8 = 3,
  TRBM_UINT16 = 4,
  TRBM_INT16 = 5,
  TRBM_INT32 = 6,
  TRBM_INT64 = 7
};

/* Makes an empty list. */
TRBM_API trbm_status trbm_data_create(trbm_data** data);
TRBM_API void trbm_data_free(trbm_data* data);
/* Appends a dense, row-major sequence. */
TRBM_API trbm_status trbm_data_add(trbm_data* data, const void* values, trbm_scalar scalar,
                                   size_t n_frames, size_t n_columns);
/* Appends a sequence in compressed sparse rows: frame t holds the entries from starts[t] up to
 * starts[t + 1] of `columns` and `values`, which are `n_entries` long. */
TRBM_API trbm_status trbm_data_add_sparse(trbm_data* data, const int64_t* starts,
                                          const int32_t* columns, const void* values,
                                          trbm_scalar scalar, size_t n_entries, size_t n_frames,
                                          size_t n_columns);
/* Appends the covariates (known inputs) of a sequence. Give them for all sequences or for none. */
TRBM_API trbm_status trbm_data_add_inputs(trbm_data* data, const void* values, trbm_scalar scalar,
                                          size_t n_frames, size_t n_inputs);
/* The frames of all sequences together, or 0 for NULL. */
TRBM_API size_t trbm_data_n_frames(const trbm_data* data);

/* ---- Options of a call ---- */

/* Threads, seed, callbacks and the arguments of queries. Each function below lists the options that
 * it reads besides "threads", the seed and the progress callback, and ignores the others. NULL
 * stands for the defaults wherever a function takes `const trbm_options*`. */
typedef struct trbm_options trbm_options;

/* Called on the calling thread about every 50 ms. `done` counts up to `total`, in units of the
 * stage. Return 0 to go on; anything else ends the call with TRBM_CANCELLED. */
typedef int (*trbm_progress_callback)(void* context, const char* stage, double done, double total);
/* Called after each epoch, counted from 1. `validation_score` is NaN if no frames are held out.
 * Return 0 to go on; anything else ends training early, with TRBM_OK and a model. */
typedef int (*trbm_epoch_callback)(void* context, int epoch, double reconstruction_error,
                                   double validation_score);

TRBM_API trbm_status trbm_options_create(trbm_options** options);
TRBM_API void trbm_options_free(trbm_options* options);
/* Sets "threads" (0 is every usable core), "temperature", "gibbs_steps", "lookahead", "particles",
 * "max_frames", "tolerance", "max_steps", "budget", "false_alarm_rate" or "window". */
TRBM_API trbm_status trbm_options_set_number(trbm_options* options, const char* name, double value);
/* Sets "history", to "filtered" or "sampled". */
TRBM_API trbm_status trbm_options_set_string(trbm_options* options, const char* name,
                                             const char* value);
/* Sets "validation", or "prefix", "clamp" or "inputs", which are one sequence each. The values must
 * stay valid while calls use the options, but `data` itself may be freed. NULL unsets it. */
TRBM_API trbm_status trbm_options_set_data(trbm_options* options, const char* name,
                                           const trbm_data* data);
/* The same seed gives the same bits, on any number of threads. Without one, training and sampling
 * draw a fresh seed, and estimates use a fixed one. */
TRBM_API trbm_status trbm_options_set_seed(trbm_options* options, uint64_t seed);
/* `context` is passed on to the callback. A NULL callback removes the earlier one. */
TRBM_API trbm_status trbm_options_on_progress(trbm_options* options,
                                              trbm_progress_callback callback, void* context);
TRBM_API trbm_status trbm_options_on_epoch(trbm_options* options, trbm_epoch_callback callback,
                                           void* context);

/* ---- Models ---- */

/* A fitted TRBM, RTRBM or stack. It never changes. */
typedef struct trbm_model trbm_model;

TRBM_API void trbm_model_free(trbm_model* model);
/* Opens a model file, whichever language wrote it. */
TRBM_API trbm_status trbm_model_load(const char* path, trbm_model** model);
/* Writes a model file. A failure leaves any earlier file as it was. */
TRBM_API trbm_status trbm_model_save(const trbm_model* model, const char* path);
/* Reads a model from the bytes of its file, and keeps no pointer to them. */
TRBM_API trbm_status trbm_model_from_bytes(const void* bytes, size_t size, trbm_model** model);
/* Stores the size of the model's file in `size`, and its bytes in `bytes` unless that is NULL. */
TRBM_API trbm_status trbm_model_to_bytes(const trbm_model* model, void* bytes, size_t capacity,
                                         size_t* size);
/* Puts `upper` on top of `lower`, either of which may be a stack. `upper` has one binary column for
 * each hidden unit of `lower`. */
TRBM_API trbm_status trbm_model_stack(const trbm_model* lower, const trbm_model* upper,
                                      trbm_model** stack);

/* The model's sizes, or 0 for NULL. Of a stack, the hidden units are those of the top layer. */
TRBM_API size_t trbm_model_n_columns(const trbm_model* model);
TRBM_API size_t trbm_model_n_hidden(const trbm_model* model);
TRBM_API size_t trbm_model_n_inputs(const trbm_model* model);
TRBM_API size_t trbm_model_n_layers(const trbm_model* model);
/* The kind of a column, as trbm_settings_add_column names it. The text is never freed. */
TRBM_API trbm_status trbm_model_column_kind(const trbm_model* model, size_t column,
                                            const char** kind);
/* A property of a column, as trbm_settings_set_column names it. */
TRBM_API trbm_status trbm_model_column_property(const trbm_model* model, size_t column,
                                                const char* name, double* value);

/* ---- Training ---- */

/* What to train and how. Whatever is not set is chosen from the data, and NULL stands for no
 * settings wherever a function takes `const trbm_settings*`. The names are those of docs/c.md.
 * Ranges are checked when training begins. */
typedef struct trbm_settings trbm_settings;

TRBM_API trbm_status trbm_settings_create(trbm_settings** settings);
TRBM_API void trbm_settings_free(trbm_settings* settings);
/* Sets a number such as "n_hidden", "epochs" or "learning_rate", or a switch to 0 or 1. "lags" = n
 * gives the links vv, vh and hh the lags 1 to n, and removes the other links. */
TRBM_API trbm_status trbm_settings_set_number(trbm_settings* settings, const char* name,
                                              double value);
/* Sets "kind", "reconstruction", "optimizer" or "precision". */
TRBM_API trbm_status trbm_settings_set_string(trbm_settings* settings, const char* name,
                                              const char* value);
/* Sets the lags of one link: "vv", "vh", "hh", "hv", "xv", "xh" or "own". Once any lags are set,
 * the others are no longer chosen from the data. */
TRBM_API trbm_status trbm_settings_set_lags(trbm_settings* settings, const char* link,
                                            const int* lags, size_t n_lags);
/* Declares the next column as "binary", "gaussian", "count", "bounded", "categorical", "angle" or
 * "auto". Declare every column, or one that stands for all. */
TRBM_API trbm_status trbm_settings_add_column(trbm_settings* settings, const char* kind);
/* Sets a property of a declared column: "low" or "high" of a bounded one, or "labels" or
 * "embedding" of a categorical one, whose values are the codes 0, 1, ... */
TRBM_API trbm_status trbm_settings_set_column(trbm_settings* settings, size_t column,
                                              const char* name, double value);

/* Trains a new model. Options: "validation" and the epoch callback. */
TRBM_API trbm_status trbm_train(const trbm_data* data, const trbm_settings* settings,
                                const trbm_options* options, trbm_model** model);

/* Training that starts from a model, or goes on batch by batch. */
typedef struct trbm_trainer trbm_trainer;

/* `start` is a fitted single layer whose sizes and columns are kept, or NULL for a new model. */
TRBM_API trbm_status trbm_trainer_create(const trbm_settings* settings, const trbm_model* start,
                                         trbm_trainer** trainer);
TRBM_API void trbm_trainer_free(trbm_trainer* trainer);
/* Trains from the start, as trbm_train does. */
TRBM_API trbm_status trbm_trainer_fit(trbm_trainer* trainer, const trbm_data* data,
                                      const trbm_options* options);
/* Makes one more pass over `data`, at constant step sizes. */
TRBM_API trbm_status trbm_trainer_partial_fit(trbm_trainer* trainer, const trbm_data* data,
                                              const trbm_options* options);
/* The model so far. It is usable even after training diverged or was cancelled. */
TRBM_API trbm_status trbm_trainer_model(const trbm_trainer* trainer, trbm_model** model);

/* ---- Queries ---- */

/* Hidden probabilities, frames x hidden units. Row t depends on frames 0 to t only. */
TRBM_API trbm_status trbm_filter(const trbm_model* model, const trbm_data* data,
                                 const trbm_options* options, float* hidden, size_t capacity);
/* Each frame's expected value given the earlier ones, frames x columns. A categorical column gets
 * its most probable label. */
TRBM_API trbm_status trbm_predict(const trbm_model* model, const trbm_data* data,
                                  const trbm_options* options, double* predicted, size_t capacity);
/* The data less its measurement noise, frames x columns. `noise` holds the noise's standard
 * deviation for each column; it is estimated where that is NaN, or if `noise` is NULL. */
TRBM_API trbm_status trbm_denoise(const trbm_model* model, const trbm_data* data,
                                  const double* noise, const trbm_options* options,
                                  double* denoised, size_t capacity);
/* New sequences, n_samples x n_frames x columns. Options: "prefix" (frames to continue), "clamp"
 * (n_frames x columns, NaN where free), "inputs" (of the prefix and then of the new frames),
 * "lookahead", "history", "temperature" and "gibbs_steps". */
TRBM_API trbm_status trbm_sample(const trbm_model* model, size_t n_samples, size_t n_frames,
                                 const trbm_options* options, double* samples, size_t capacity);

/* The remaining queries are for single layers, and refuse a stack. */

/* The probability of each label of a categorical column given the earlier frames, frames x labels.
 */
TRBM_API trbm_status trbm_probabilities(const trbm_model* model, const trbm_data* data,
                                        size_t column, const trbm_options* options,
                                        float* probabilities, size_t capacity);
/* The data with each NaN replaced by its posterior mean, and the standard deviations, which are 0
 * for observed entries. Both are frames x columns, and `stddev` may be NULL. Options: "lookahead"
 * and "particles". */
TRBM_API trbm_status trbm_impute(const trbm_model* model, const trbm_data* data,
                                 const trbm_options* options, double* mean, double* stddev,
                                 size_t capacity);
/* Hidden probabilities given the whole sequence, frames x hidden units. Options: "particles" and
 * "budget". It may leave a warning. */
TRBM_API trbm_status trbm_smooth(const trbm_model* model, const trbm_data* data,
                                 const trbm_options* options, float* hidden, size_t capacity);

/* A log-likelihood, free energy or log partition function, in nats per frame. */
typedef struct trbm_estimate {
  double value;
  double standard_error;
  double lower; /* The lesser of the estimates from the two directions of annealing. */
  int exact;    /* 1 if nothing was estimated. */
} trbm_estimate;

/* The log-likelihood. `per_frame` may be NULL; otherwise it gets a value for each frame, which is
 * NaN if the frame is empty or was not scored. Options: "history", "max_frames", "tolerance",
 * "max_steps", "particles" and "budget". It may leave a warning. */
TRBM_API trbm_status trbm_log_likelihood(const trbm_model* model, const trbm_data* data,
                                         const trbm_options* options, trbm_estimate* estimate,
                                         double* per_frame, size_t capacity);
/* The two terms of the log-likelihood, which is -free_energy - log_partition. The arguments are
 * those of trbm_log_likelihood. Options: "max_frames", "tolerance" and "max_steps"; "history" must
 * be "filtered". They may leave a warning. */
TRBM_API trbm_status trbm_free_energy(const trbm_model* model, const trbm_data* data,
                                      const trbm_options* options, trbm_estimate* estimate,
                                      double* per_frame, size_t capacity);
TRBM_API trbm_status trbm_log_partition(const trbm_model* model, const trbm_data* data,
                                        const trbm_options* options, trbm_estimate* estimate,
                                        double* per_frame, size_t capacity);
/* The sum over columns of log p(entry | the frame's other entries, the past), mean per frame. */
TRBM_API trbm_status trbm_pseudo_log_likelihood(const trbm_model* model, const trbm_data* data,
                                                const trbm_options* options, double* value);

/* Sampled futures of one sequence. */
typedef struct trbm_forecast trbm_forecast;

/* Draws `n_samples` futures of `past`, which is one sequence; 500 give steady quantiles. Options:
 * "inputs" (of the past and through the horizon) and "gibbs_steps". */
TRBM_API trbm_status trbm_forecast_create(const trbm_model* model, const trbm_data* past,
                                          size_t horizon, size_t n_samples,
                                          const trbm_options* options, trbm_forecast** forecast);
TRBM_API void trbm_forecast_free(trbm_forecast* forecast);
/* The mean, horizon x columns. A categorical column gets its commonest label. */
TRBM_API trbm_status trbm_forecast_mean(const trbm_forecast* forecast, double* mean,
                                        size_t capacity);
/* The quantile at a level `q` from 0 to 1, horizon x columns. */
TRBM_API trbm_status trbm_forecast_quantile(const trbm_forecast* forecast, double q,
                                            double* quantile, size_t capacity);
/* The futures themselves, n_samples x horizon x columns. */
TRBM_API trbm_status trbm_forecast_samples(const trbm_forecast* forecast, double* samples,
                                           size_t capacity);

/* ---- Streams ---- */

/* Filters one sequence frame by frame, on the calling thread. Steps do not allocate, except in a
 * thread's first calls if a column is neither binary nor Gaussian. `inputs` are the covariates of
 * the frame in question: NULL and 0 for a model that has none. */
typedef struct trbm_stream trbm_stream;

TRBM_API trbm_status trbm_stream_create(const trbm_model* model, trbm_stream** stream);
TRBM_API void trbm_stream_free(trbm_stream* stream);
/* Advances by one frame, and stores its hidden probabilities unless `hidden` is NULL. A call that
 * fails leaves the stream as it was. */
TRBM_API trbm_status trbm_stream_step(trbm_stream* stream, const double* frame, size_t n_columns,
                                      const double* inputs, size_t n_inputs, float* hidden,
                                      size_t capacity);
/* The log-probability of `frame` as the next one, without advancing. It is NaN for an empty frame.
 * If its annealing did not converge, it is the pessimistic estimate and leaves a warning. */
TRBM_API trbm_status trbm_stream_score(trbm_stream* stream, const double* frame, size_t n_columns,
                                       const double* inputs, size_t n_inputs, double* score);
/* The expected next frame, without advancing. */
TRBM_API trbm_status trbm_stream_predict(trbm_stream* stream, const double* inputs, size_t n_inputs,
                                         double* predicted, size_t capacity);
/* Starts a new sequence. */
TRBM_API trbm_status trbm_stream_reset(trbm_stream* stream);
/* Draws `n_samples` futures of the frames so far, without advancing. This call allocates. Options:
 * "inputs" (of the horizon alone) and "gibbs_steps". */
TRBM_API trbm_status trbm_stream_forecast(const trbm_stream* stream, size_t horizon,
                                          size_t n_samples, const trbm_options* options,
                                          trbm_forecast** forecast);
/* A stream's file holds its model and its state. A failure leaves any earlier file as it was. */
TRBM_API trbm_status trbm_stream_save(const trbm_stream* stream, const char* path);
TRBM_API trbm_status trbm_stream_load(const char* path, trbm_stream** stream);

/* ---- Detectors ---- */

/* Raises alarms on one sequence, frame by frame. docs/anomalies.md says what it finds. */
typedef struct trbm_detector trbm_detector;

/* What a detector says of one frame. */
typedef struct trbm_verdict {
  double evidence; /* Over what raises an alarm. NaN for an empty frame and for the first ones. */
  int anomalous;   /* 1 if the evidence exceeds 1. */
  int column;      /* The one most to blame, or -1 for an empty frame. */
} trbm_verdict;

/* Calibrates on normal data that the model was not fitted to. Options: "false_alarm_rate" (0.01)
 * and "window" (64). */
TRBM_API trbm_status trbm_detector_create(const trbm_model* model, const trbm_data* held_out,
                                          const trbm_options* options, trbm_detector** detector);
TRBM_API void trbm_detector_free(trbm_detector* detector);
/* Opens a detector's file, whichever language wrote it. */
TRBM_API trbm_status trbm_detector_load(const char* path, trbm_detector** detector);
/* Writes the model, the calibration and the state. A failure leaves any earlier file as it was. */
TRBM_API trbm_status trbm_detector_save(const trbm_detector* detector, const char* path);
/* A new handle of its model. */
TRBM_API trbm_status trbm_detector_model(const trbm_detector* detector, trbm_model** model);
/* Judges the next frame and advances. It allocates only as a stream does. Unless `score` is NULL it
 * gets what trbm_stream_score gives, which takes longer. A call that fails leaves the detector as
 * it was. */
TRBM_API trbm_status trbm_detector_step(trbm_detector* detector, const double* frame,
                                        size_t n_columns, const double* inputs, size_t n_inputs,
                                        trbm_verdict* verdict, double* score);
/* Starts a new sequence, and forgets all but the held-out data. */
TRBM_API trbm_status trbm_detector_reset(trbm_detector* detector);

#ifdef __cplusplus
}
#endif

#endif
