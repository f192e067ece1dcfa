# The confusion matrix of a classifier: its counts, its scores, and how it is shown.

#' The confusion matrix: the summed weights of the rows that have both labels
#' @param observed,predicted Factors.
#' @param weights A double vector, one per row.
#' @param classes A character vector: those to list even if no row has them.
#' @noRd
tabulate_confusion <- function(observed, predicted, weights, classes = character()) {
  used <- weights > 0 & !is.na(observed) & !is.na(predicted)
  labels <- list(observed = observed[used, drop = TRUE], predicted = predicted[used, drop = TRUE])
  classes <- unique(c(classes, levels(labels$observed), levels(labels$predicted)))
  as.table(tapply(weights[used], lapply(labels, factor, classes), sum, default = 0))
}

#' Per class, the fraction of its rows that are predicted correctly; `NA` if it has none
#' @param confusion From `tabulate_confusion()`.
#' @noRd
compute_recalls <- function(confusion) {
  totals <- rowSums(confusion)
  diag(confusion) / replace(totals, totals == 0, NA)
}

#' @param metric One of `class_metrics`.
#' @inheritParams compute_recalls
#' @noRd
score_confusion <- function(confusion, metric) {
  if (metric == "accuracy" && sum(confusion) > 0) {
    return(sum(diag(confusion)) / sum(confusion))
  }
  known_mean(compute_recalls(confusion))
}

#' Make the nested cross-validation of indicators that of a classifier
#' @param result A `manyridge_nested`.
#' @param labels A factor.
#' @noRd
new_nested_classifier <- function(result, labels) {
  predicted <- decode_scores(result$predictions, labels)
  result$predicted_classes <- predicted
  classes <- colnames(result$predictions)
  result$confusion <- tabulate_confusion(labels, predicted, result$weights, classes)
  result$score <- score_confusion(result$confusion, "accuracy")
  result$whole_score <- NULL
  structure(result, class = c("manyridge_nested_classifier", class(result)))
}

#' What a classifier's stored confusion matrix counts
#' @param fit A classifier.
#' @noRd
describe_confusion_rows <- function(fit) if (is.null(fit$tuning)) "Training" else "Validation"

#' @param confusion From `tabulate_confusion()`.
#' @param rows A string: the kind of rows that it counts.
#' @noRd
print_confusion <- function(confusion, rows) {
  max_classes <- 12
  scores <- vapply(class_metrics, score_confusion, 0, confusion = confusion)
  writeLines(c(sprintf("%s accuracy: %.3g, balanced: %.3g", rows, scores[[1]], scores[[2]]), ""))
  shown <- seq_len(min(nrow(confusion), max_classes))
  print(confusion[shown, shown], digits = 3)
  if (nrow(confusion) > max_classes) {
    writeLines(paste("... of", nrow(confusion), "classes; see `$confusion`"))
  }
}

#' A heat map in which each cell is shaded by its fraction of the observed class
#' @inheritParams print_confusion
#' @noRd
draw_confusion <- function(confusion, rows) {
  max_annotated <- 12
  positions <- seq_len(nrow(confusion))
  labels <- shorten(rownames(confusion))
  margin <- 2.2 + 0.8 * max(graphics::strwidth(labels, "inches")) / graphics::par("csi")
  previous <- graphics::par(mar = c(margin, margin, 2.6, 1.1))
  on.exit(graphics::par(previous))
  fractions <- confusion / rowSums(confusion)
  graphics::image(
    positions, positions, t(fractions),
    zlim = 0:1, ylim = c(max(positions), 0) + 0.5, axes = FALSE, xlab = "", ylab = "",
    col = grDevices::colorRampPalette(c("white", plot_colours()[[1]]))(50),
    main = sprintf("%s: accuracy %.3g", rows, score_confusion(confusion, "accuracy"))
  )
  for (side in 1:2) graphics::axis(side, positions, labels, FALSE, -0.7, las = 2, cex.axis = 0.8)
  graphics::title(xlab = "predicted", ylab = "observed", line = margin - 1.2)
  graphics::box()
  if (length(positions) <= max_annotated) {
    colours <- ifelse(confusion > 0.6 * rowSums(confusion), "white", "black")
    text <- trimws(formatC(c(confusion), 3, format = "fg"))
    graphics::text(c(col(confusion)), c(row(confusion)), text, col = colours, cex = 0.8)
  }
}
