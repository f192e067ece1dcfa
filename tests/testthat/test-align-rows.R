markers <- withr::with_seed(1, matrix(rnorm(24), 6, dimnames = list(letters[1:6], LETTERS[1:4])))
kinship <- tcrossprod(markers)

test_that("inputs meet on their common IDs, in the first one's order", {
  table <- data.frame(id = c("e", "x", "a", NA, "c", "b"), yield = 1:6)
  cage <- factor(c(f = "p", e = "q", c = "p", a = "q"))
  said <- expect_message(
    data <- align_rows(markers, k = kinship[6:1, c(2:6, 1)], table, cage, by = "id"),
    class = "manyridge_message_dropped"
  )
  expect_match(conditionMessage(said), '`table` dropped 3 of 6 rows: "x", NA, "b"', fixed = TRUE)
  ids <- c("a", "c", "e")
  expect_identical(data, list(
    markers = markers[ids, ], k = kinship[ids, ids],
    table = data.frame(id = ids, yield = c(3L, 5L, 1L), row.names = ids), cage = cage[ids]
  ))
  expect_silent(whole <- align_rows(markers, markers[6:1, 1]))
  expect_identical(whole, list(markers = markers, input2 = markers[, 1]))
})

test_that("repeated records repeat the other inputs, and the estimators take the result", {
  ids <- c("c", "a", "c", "b", "d", "a", "e", "f", "c")
  records <- data.frame(id = ids, yield = sin(1:9), age = cos(1:9))
  data <- align_rows(markers, kinship, records, frame = as.data.frame(markers), by = "id")
  expect_identical(data$kinship, kinship[ids, ids])
  expect_identical(data$markers, markers[ids, ])
  expect_identical(align_rows(k = data$kinship, records, by = "id")$k, data$kinship)
  grams <- list(kinship[ids, ids], outer(ids, ids, `==`) + 0)
  for (rows in list(1:9, c(9, 6, 2, 4, 3, 8))) {
    y <- data$records[rows, "yield", drop = FALSE]
    age <- data$records[rows, "age", drop = FALSE]
    for (g in list(data$kinship[rows, rows], data$markers[rows, ], data$frame[rows, ])) {
      x <- list(g = g, id = data$records$id[rows])
      kernel <- if (nrow(g) == ncol(g)) precomputed_kernel() else linear_kernel()
      fit <- weighted_kernel_ridge_fit(x, y, c(0, 0), kernel = kernel, covariates = age)
      own <- lapply(grams, function(gram) gram[rows, rows])
      expect_formula(fit, g, y, age$age, grams = own)
      expect_close(predict(fit, x, covariates = age), fitted(fit))
    }
  }
  expect_refusal(align_rows(records, other = records[9:1, ], by = "id"), "names", "both repeat")
})

test_that("a numeric ID matches its text, however R wrote it", {
  ids <- c(100000, 1200000, 7, 1234567890123456)
  text <- c("100000", "1200000", "7", "1234567890123456")
  data <- align_rows(
    table = data.frame(id = ids), written = stats::setNames(4:1, rev(text)),
    coerced = stats::setNames(1:4, c("1e+05", "1.2e+06", text[3:4])), by = "id"
  )
  expect_identical(data$table$id, text)
  expect_identical(data$written, stats::setNames(1:4, text))
  expect_identical(data$coerced, data$written)
})

test_that("a kernel is known by its names or its symmetry", {
  ids <- c("3", "1", "2", "6", "5", "4")
  dimnames(kinship) <- list(1:6, 1:6)
  forms <- list(
    `colnames<-`(kinship, NULL), `rownames<-`(kinship, NULL), data.frame(kinship),
    as.data.frame(`colnames<-`(kinship, NULL))
  )
  order <- stats::setNames(1:6, ids)
  for (form in forms) expect_identical(align_rows(order, form)$form, kinship[ids, ids])
  square <- `colnames<-`(markers[1:4, ], NULL)
  expect_identical(align_rows(c(d = 1, c = 1, b = 1, a = 1), square)$square, square[4:1, ])
})

test_that("other tables and matrices keep their class", {
  for (package in c("tibble", "data.table", "Matrix")) skip_if_not_installed(package)
  table <- data.frame(id = 6:1 * 1e5, y = 1:6)
  dimnames(kinship) <- rep(list(1:6 * 100000L), 2)
  data <- align_rows(
    k = Matrix::Matrix(kinship), a = tibble::as_tibble(table), b = data.table::as.data.table(table),
    by = "id"
  )
  expect_equal(as.matrix(data$k), kinship)
  expect_s3_class(data$a, "tbl_df")
  expect_s3_class(data$b, "data.table")
  expect_identical(list(data$a$y, data$b$y), list(6:1, 6:1))
})

test_that("inputs without IDs, or with none in common, are refused", {
  expect_refusal(align_rows(), "argument")
  expect_refusal(align_rows(markers, y = 1:6), "names", "`y` has no IDs")
  expect_refusal(align_rows(markers, data.frame(id = letters)), "names", "by")
  expect_refusal(align_rows(markers, data.frame(id = letters), by = "ID"), "names", "ID")
  expect_refusal(align_rows(markers, by = 1), "argument")
  expect_refusal(align_rows(markers, c("{A}" = 1)), "names", "{A}", fixed = TRUE)
  expect_refusal(align_rows(markers, list(a = 1)), "type")
  expect_refusal(align_rows(markers, markers), "names")
})

test_that("features in a file are aligned without being read, before or after imputing", {
  set.seed(1)
  x <- draw_genotypes(30, 50, 0.1)
  records <- data.frame(id = paste0("id", c(25:6, 9)), y = rnorm(21))
  align <- function(x) suppressMessages(align_rows(x = x, records, by = "id"))
  rows <- align(x)$records$id
  for (make in file_containers) {
    stored <- make(x)
    imputed <- impute_mean(stored)
    read <- blocks_read(x, aligned <- lapply(list(stored, imputed), align))
    expect_identical(read$passes, 0)
    expect_false(is.matrix(aligned[[1]]$x))
    expect_equal(as.matrix(impute_mean(aligned[[1]]$x)), plain_imputed(x[rows, ]))
    expect_equal(
      coef(ridge_fit(aligned[[2]]$x, records["y"], 1)),
      coef(ridge_fit(plain_imputed(x)[rows, ], records["y"], 1))
    )
  }
})

test_that("targets and kernels in files are aligned too", {
  set.seed(1)
  x <- draw_genotypes(20, 5)
  y <- x[20:1, 1:2] + rnorm(40)
  kernel <- tcrossprod(x)[20:1, ]
  found <- align_rows(x, y = local_big_matrix(y), kernel = local_big_matrix(kernel))
  expect_identical(as.matrix(found$kernel), tcrossprod(x))
  expect_equal(residuals(ridge_cv(x, found$y)), residuals(ridge_cv(x, y[20:1, ])))
})

test_that("a .bed file's FID_IID names are explained, and hide no wrong order", {
  set.seed(1)
  x <- draw_genotypes(8, 5)
  bed <- local_bed(x, simple_names = FALSE)
  y <- stats::setNames(rnorm(8), rownames(x))
  expect_refusal(align_rows(bed, y), "names", "simple_names = TRUE")
  expect_refusal(ridge_fit(bed, rev(y), 1), "names", "different order")
  expect_refusal(ridge_fit(list(impute_mean(bed)), rev(y), 1), "names", "different order")
  expect_equal(unname(fitted(ridge_fit(bed, y, 1))), unname(fitted(ridge_fit(x, y, 1))))
})
