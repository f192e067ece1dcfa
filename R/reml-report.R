# What print(), summary(), tidy(), glance() and plot() add for a fit from ridge_reml(). All of it is
# read from the fit: the tests of variance_components() need refits, and are left to that function.

#' Lines for a fit's heading: how its variances were estimated, and whether that converged
#' @param fit A fit from `ridge_reml()`.
#' @noRd
describe_reml <- function(fit) {
  stuck <- which(!fit$converged)
  traits <- fit$reml[["traits"]]
  c(
    if (!is.null(traits)) {
      paste("Covariances between targets:", if (traits$is_low_rank) {
        paste("rank", ncol(traits$roots[[1]]), "plus a diagonal")
      } else {
        sprintf("unstructured, with the weight %.2f in predictions", traits$weight)
      })
    },
    if (fit$reml$average) "Variances: posterior means, under a flat prior on the shares",
    if (isTRUE(fit$reml$has_old_shares)) strwrap(old_shares_note),
    if (length(stuck) > 0) {
      paste0(
        "Not converged after ", counted(fit$reml$max_iter, "step"), ": ",
        counted(length(stuck), "target"), " (",
        toString(describe_position(utils::head(stuck, 20), fit$target_names), width = 35), ")"
      )
    }
  )
}

#' A numeric matrix with a row per space and the residual. For one target it holds the estimates,
#' and for several the spread of their shares.
#' @inheritParams describe_reml
#' @noRd
component_table <- function(fit) {
  shares <- variance_shares(fit)
  if (ncol(shares) == 1) {
    return(cbind(
      variance = fit$reml$variances[, 1], share = shares[, 1], SE = fit$reml$share_errors[, 1]
    ))
  }
  spread <- t(apply(shares, 1, stats::quantile, c(0, 0.5, 1), na.rm = TRUE, names = FALSE))
  colnames(spread) <- c("min", "median", "max")
  cbind(
    spread,
    "median SE" = apply(fit$reml$share_errors, 1, stats::median, na.rm = TRUE),
    "at zero" = rowSums(shares == 0, na.rm = TRUE)
  )
}

#' The table of `tidy()`, with the likelihood's results in place of the validation scores
#' @param table A data frame with a row per target and space.
#' @param targets An integer vector.
#' @inheritParams describe_reml
#' @noRd
tidy_reml <- function(table, fit, targets) {
  warn_of_old_shares(fit)
  reml <- fit$reml
  noise <- nrow(reml$variances)
  of_space <- function(values) as.vector(values[-noise, targets])
  of_target <- function(values) rep(unname(values)[targets], each = noise - 1)
  data.frame(
    table[c("target", "space", "alpha", "intercept")],
    variance = of_space(reml$variances), share = of_space(variance_shares(fit)),
    share_se = of_space(reml$share_errors), residual_variance = of_target(reml$variances[noise, ]),
    log_lik = of_target(reml$log_likelihood), converged = of_target(fit$converged),
    nobs = table$nobs
  )
}

#' The columns that `glance()` adds
#' @inheritParams describe_reml
#' @noRd
glance_reml <- function(fit) {
  shares <- variance_shares(fit)
  data.frame(
    share = known_mean(1 - shares[nrow(shares), ]), log_lik = known_mean(fit$reml$log_likelihood),
    converged = all(fit$converged)
  )
}

#' @param labels A character vector, one per target.
#' @inheritParams tidy_reml
#' @noRd
plot_components <- function(fit, targets, labels) {
  spaces <- seq_along(fit$kernels)
  stuck <- sum(!fit$converged[targets])
  axis <- paste0(
    "share of variance", if (is_few(targets)) " and its SE",
    if (stuck > 0) paste0(" (", format_count(stuck), " not converged)")
  )
  draw_values(
    variance_shares(fit)[spaces, targets, drop = FALSE], labels, "Variance components", axis,
    marks = c(0, 1), errors = fit$reml$share_errors[spaces, targets, drop = FALSE]
  )
}
