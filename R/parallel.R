# Divides the targets among the workers of the user's future::plan(). Each worker gets one
# partition, so it repeats a decomposition once, however many blocks of targets it has.

#' Run `work(problem, settings, progress)` on all targets, partitioned if `control$parallel` is set
#' @param problem A problem with a design.
#' @param work A function of this package. It returns a list of outputs.
#' @param settings A list.
#' @param progress `NULL` or a function.
#' @param by_target A character vector: the `settings` that are divided with the targets. Each is a
#'   vector, a matrix with a column per target, or penalties.
#' @param reducers A named list of functions, each of a list of that output's values by partition.
#'   Apart from `routes`, any other output must have a value or a column per target.
#' @noRd
across_targets <- function(problem, work, settings, progress, by_target = NULL, reducers = list()) {
  count <- problem$targets$count
  if (!problem$control$parallel || count == 0) {
    return(work(problem, settings, progress))
  }
  rlang::check_installed("future", "for `parallel = TRUE`.")
  workers <- future::nbrOfWorkers()
  # A batch scheduler may report no limit; a partition should still be worth its decompositions.
  workers <- min(count, if (is.finite(workers)) workers else ceiling(count / 5000))
  columns <- unname(split(seq_len(count), ceiling(seq_len(count) * as.double(workers) / count)))
  home <- list(
    process = this_process(), threads = max(1, native_machine()$threads %/% workers),
    memory = get_working_memory(ridge_control()) / workers
  )
  partition <- function(number) {
    c(new_partition(problem, work, settings, columns[[number]], by_target), list(home = home))
  }
  # Matrices are written to their columns as they arrive, so that they are never all held twice.
  matrices <- list()
  keep <- function(number, result) {
    is_filled <- vapply(result, is.matrix, NA) & lengths(result) > 0
    for (name in setdiff(names(result)[is_filled], names(reducers))) {
      if (is.null(matrices[[name]])) {
        matrices[[name]] <<- matrix(result[[name]][NA_integer_], nrow(result[[name]]), count)
      }
      matrices[[name]][, columns[[number]]] <<- result[[name]]
      result[name] <- list(NULL)
    }
    result
  }
  outputs <- reduce_outputs(run_partitions(partition, keep, workers, progress), reducers)
  replace(outputs, names(matrices), matrices)
}

#' Combine a list of named lists, field by field. A field without a reducer is concatenated.
#' @inheritParams across_targets
#' @noRd
reduce_outputs <- function(results, reducers = list()) {
  lapply(rlang::set_names(names(results[[1]])), function(name) {
    (reducers[[name]] %||% join_targets)(lapply(results, `[[`, name))
  })
}

join_targets <- function(parts) if (is.matrix(parts[[1]])) do.call(cbind, parts) else unlist(parts)

take_first <- function(parts) parts[[1]]

add_up <- function(parts) Reduce(`+`, parts)

this_process <- function() list(host = Sys.info()[["nodename"]], id = Sys.getpid())

#' All that a worker is sent: a list of the `problem` of its targets, the `work` and its `settings`
#' @param columns An integer vector.
#' @inheritParams across_targets
#' @noRd
new_partition <- function(problem, work, settings, columns, by_target = NULL) {
  coef_store <- if (!is.null(problem$coef_store)) subset_store(problem$coef_store, columns)
  # Serialising writes x out once for each field that holds it, and the engine reads only one.
  problem <- set_fields(
    slice_targets(problem, columns),
    coef_store = coef_store, spaces = NULL, arguments = NULL, fold = NULL
  )
  problem["design"] <- list(drop_left_features(problem$design))
  # These are already in the Gram matrices, and a user's function would drag its environment along.
  problem$kernels <- lapply(problem$kernels, function(kernel) {
    kernel[c("fun", "removed_left", "removed_right")] <- NULL
    kernel
  })
  settings[by_target] <- lapply(settings[by_target], function(value) {
    if (is.list(value)) {
      return(subset_penalties(value, columns))
    }
    if (is.matrix(value)) value[, columns, drop = FALSE] else value[columns]
  })
  list(problem = problem, work = work, settings = settings)
}

drop_left_features <- function(design) {
  for (s in seq_along(design$pairs)) design$pairs[[s]]$left <- matrix(0, 0, 0)
  design
}

#' What a worker runs
#' @param payload An environment: the `partition`, its `number`, and the run's `token`.
#' @noRd
work_on_partition <- function(payload) {
  partition <- payload$partition
  progress <- worker_progress(payload$number, payload$token)
  # A worker may keep its expression until its next task.
  payload$partition <- NULL
  # Workers on the calling machine divide its resources, and those on another use their defaults.
  home <- if (this_process()$host == partition$home$process$host) partition$home
  control <- partition$problem$control
  control <- set_fields(
    control,
    parallel = FALSE, threads = control$threads %||% home$threads,
    memory = control$memory %||% home$memory
  )
  problem <- set_fields(partition$problem, control = control, job = new_job(control))
  withCallingHandlers(
    # The class of y may have R attach its packages.
    suppressPackageStartupMessages(partition$work(problem, partition$settings, progress)),
    # An interrupted worker would never answer. The caller's own interrupt stays an interrupt.
    interrupt = function(cause) {
      if (!identical(this_process(), partition$home$process)) {
        abort_with_class("worker", "A parallel worker was interrupted, so there is no fit.")
      }
    }
  )
}

#' Progress as conditions, which future relays as they come. It is also how a worker learns that its
#' run was abandoned: the token has gone. One that cannot see the token runs to its end.
#' @param number An integer, the partition's number.
#' @param token A string: the path of a file that exists while the results are expected.
#' @noRd
worker_progress <- function(number, token) {
  seconds_between <- 0.25
  sent_at <- -Inf
  visible <- file.exists(token)
  function(fraction) {
    if (visible && !file.exists(token)) abort_with_class("worker", "The fit was cancelled.")
    now <- seconds_now()
    if (now - sent_at >= seconds_between) {
      sent_at <<- now
      class <- c("manyridge_progress", "immediateCondition")
      rlang::signal("", class, token = token, number = number, done = fraction)
    }
  }
}

#' The results of all partitions, as a list
#' @param partition A function of a partition's number that gives its `new_partition()`.
#' @param keep A function of a partition's number and its result, giving the part to return.
#' @param count An integer, the number of partitions.
#' @inheritParams across_targets
#' @noRd
run_partitions <- function(partition, keep, count, progress) {
  done <- numeric(count)
  token <- tempfile("manyridge", tempdir(check = TRUE))
  file.create(token)
  note_progress <- function(news) {
    # An abandoned run may still have news on its way.
    if (news$token == token) done[[news$number]] <<- news$done
    if (!is.null(progress)) progress(mean(done))
  }
  results <- NULL
  on.exit({
    unlink(token)
    # An interrupt may have cut a message to a worker in two.
    if (is.null(results) && inherits(future::plan(), "multisession")) restart_workers()
  })
  results <- rlang::try_fetch(
    withCallingHandlers(
      collect_partitions(count, function(number) send_partition(number, partition, token), keep),
      manyridge_progress = note_progress
    ),
    error = abort_failed_partition
  )
  results
}

#' Start the future of one partition
#' @inheritParams worker_progress
#' @inheritParams run_partitions
#' @noRd
send_partition <- function(number, partition, token) {
  payload <- rlang::env(emptyenv(), partition = partition(number), number = number, token = token)
  # A future keeps its expression, and all the partitions together would be a copy of y.
  on.exit(payload$partition <- NULL)
  future::future(
    # future limits the size of globals, to catch those sent by accident. A partition is meant to be
    # large, so it travels inside the call.
    as.call(list(work_on_partition, payload)),
    substitute = FALSE, globals = FALSE,
    # Workers draw nothing, but bigmemory sets up the generator, and future would warn of that.
    seed = NULL
  )
}

#' The futures' values, each taken as it comes so that a failure waits for no other
#' @param start A function of a partition's number that gives its future.
#' @inheritParams run_partitions
#' @noRd
collect_partitions <- function(count, start, keep) {
  futures <- lapply(seq_len(count), start)
  results <- vector("list", count)
  heard_at <- seconds_now()
  note_news <- function(news) heard_at <<- seconds_now()
  repeat {
    for (number in which(!vapply(futures, is.null, NA))) {
      task <- futures[[number]]
      if (!withCallingHandlers(future::resolved(task), manyridge_progress = note_news)) next
      results[[number]] <- keep(number, future::value(task))
      # A future holds on to its value.
      futures[number] <- list(NULL)
    }
    if (all(vapply(futures, is.null, NA))) break
    Sys.sleep(polling_pause(seconds_now() - heard_at))
  }
  results
}

#' Asking after a batch job queries its scheduler, so the pause grows while nothing is heard. A
#' worker that sends progress is read promptly, since its result queues behind those messages.
#' @param silence A number of seconds.
#' @noRd
polling_pause <- function(silence) min(0.002 + silence / 50, 30)

seconds_now <- function() proc.time()[["elapsed"]]

# This may close a cluster that the user made, so such a one is restarted only when it is broken.
restart_workers <- function() {
  plans <- future::plan("list")
  future::plan("sequential")
  future::plan(plans)
}

#' @param cause An error from a worker, or from future.
#' @noRd
abort_failed_partition <- function(cause) {
  if (inherits(cause, "manyridge_error")) {
    cause$call <- rlang::frame_call(user_frame())
    stop(cause)
  }
  # A dead node would stay in a cluster's pool, and fail every later call. A scheduler has no pool,
  # and a restart would cancel the user's other jobs.
  plan <- future::plan()
  broken <- inherits(cause, "FutureError") && inherits(plan, "cluster") &&
    !inherits(plan, "multisession")
  if (broken) restart_workers()
  abort_with_class("worker", c(
    "A parallel worker failed or could not be reached, so there is no fit.",
    i = "If it ran out of memory, use fewer workers or lower {.arg memory} in {.fn ridge_control}.",
    i = if (broken) "If you gave {.fn future::plan} a cluster of your own, make a new one."
  ), parent = cause)
}
