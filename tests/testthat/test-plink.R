calls <- withr::with_seed(1, draw_genotypes(60, 12))
trait <- withr::with_seed(2, drop(calls %*% rnorm(12)) + rnorm(60))
train <- 1:40
bim <- data.frame(
  chromosome = rep(c("1", "23"), each = 6), id = colnames(calls), distance = 0,
  position = rep(1:6 * 1e5, 2), allele_1 = "A", allele_2 = "G"
)

# A file of the last 20 rows with these `columns`, of which the `swapped` count the other allele.
local_cohort <- function(columns = 1:12, swapped = c(2, 7), variants = bim, x = calls[-train, ],
                         env = parent.frame(), ...) {
  x[, swapped] <- 2L - x[, swapped]
  variants[swapped, 5:6] <- variants[swapped, 6:5]
  local_bed(x[, columns], variants = variants[columns, ], env = env, ...)
}

test_that("a second file is matched by position and alleles, under every form of fit", {
  first <- local_bed(calls[train, 1:11], FALSE, variants = transform(bim, id = ".")[1:11, ])
  renamed <- transform(bim, chromosome = rep(c("chr1", "chrX"), each = 6), allele_1 = "a")
  second <- local_cohort(12:1, variants = renamed)
  y <- trait[train]
  estimators <- list(
    function(x) ridge_reml(x, y), function(x) ridge_fit(impute_mean(x), y, 1),
    function(x) kernel_ridge_fit(x, y, 1, kernel = rbf_kernel()),
    function(x) group_ridge_fit(x, y, c(1, 5), groups = rep_len(1:2, 11)),
    function(x) ridge_fit(bind_features(x)[11:1 + 20, c(9, 2, 7)], y[11:1 + 20], 1),
    function(x) ridge_fit(align_rows(x = x, y = x[40:1, 1])$x, y, 1)
  )
  for (estimator in estimators) {
    expected <- predict(estimator(calls[train, 1:11]), calls[-train, ])
    expect_equal(expect_silent(predict(estimator(first), second)), expected)
  }
  fit <- estimators[[4]](first)
  expect_equal(predict(fit, list(second, second)), predict(fit, second))
  kinship <- tcrossprod(calls[, 1:11])[-train, train]
  expect_equal(kernel_matrix(linear_kernel(), second, first), kinship, ignore_attr = TRUE)
})

test_that("absent markers are missing calls, which impute_mean() fills with the training means", {
  first <- local_bed(calls[train, ], variants = bim)
  second <- local_cohort(12:3)
  missing <- replace(calls[-train, ], 1:40, NA)
  filled <- plain_imputed(missing, calls[train, ])
  fit <- ridge_reml(first, trait[train])
  expect_refusal(predict(fit, second), "names", "snp1.*impute_mean")
  expect_refusal(predict(fit, impute_mean(`colnames<-`(filled, 1:12))), "names", "12 of")
  expect_message(predict(fit, impute_mean(second)), class = "manyridge_message_absent")
  suppressMessages({
    for (newdata in list(second, calls[-train, 12:3], bind_features(calls[-train, 12:3]))) {
      expect_equal(predict(fit, impute_mean(newdata)), predict(fit, filled))
      expect_equal(
        predict(fit, impute_mean(newdata), sd = TRUE), predict(fit, impute_mean(missing), sd = TRUE)
      )
    }
    imputed_fit <- ridge_reml(impute_mean(first), trait[train])
    expect_equal(predict(imputed_fit, second), predict(fit, filled))
    cca <- gp_cca_fit(list(genes = impute_mean(first), trait = trait[train]), n_components = 1)
    expect_equal(predict(cca, list(genes = second)), predict(cca, list(genes = filled)))
  })
})

test_that("monomorphic and multi-allelic variants are matched, and other alleles refused", {
  variants <- transform(bim, id = ".")
  variants[4, c("position", "allele_2")] <- list(3e5, "T")
  fit <- ridge_fit(local_bed(calls[train, ], variants = variants), trait[train], 1)
  x <- calls[-train, ]
  x[, 1:2] <- rep(c(0L, 2L), each = 20)
  variants[1, "allele_1"] <- variants[2, "allele_2"] <- "0"
  second <- local_cohort(12:1, c(2, 4), variants, x)
  expect_equal(predict(fit, second), predict(fit, unname(x)), ignore_attr = TRUE)
  fit <- ridge_fit(local_bed(calls[train, ], variants = bim), trait[train], 1)
  edit_bim <- function(...) replace(bim, cbind(5, 5:6), c(...)) |> type.convert(as.is = TRUE)
  expect_refusal(predict(fit, local_cohort(variants = edit_bim("A", "C"))), "alleles", "snp5")
  expect_refusal(predict(fit, local_cohort(variants = edit_bim("T", "C"))), "alleles", "strand")
  expected <- predict(fit, calls[-train, ])
  expect_equal(predict(fit, local_cohort(12:1, variants = transform(bim, position = 0))), expected)
  shifted <- local_cohort(12:1, variants = transform(bim, position = position + 7))
  expect_warning(expect_equal(predict(fit, shifted), expected), "12 variant IDs have moved")
})

test_that("a fit without variants takes its alleles from names, or warns", {
  fit <- ridge_fit(calls[train, ], trait[train], 1)
  expect_warning(predict(fit, local_cohort()), "does not know its alleles")
  named <- ridge_fit(local_bed(calls[train, ], FALSE, variants = bim)[, ], trait[train], 1)
  expected <- predict(fit, calls[-train, ])
  expect_equal(expect_silent(predict(named, local_cohort(12:1))), expected)
  fit <- ridge_fit(local_bed(calls[train, ], variants = bim), trait[train], 1)
  x <- `rownames<-`(local_cohort(12:1, simple_names = FALSE)[, ], names(expected))
  for (form in list(x, data.frame(x), impute_mean(x))) expect_equal(predict(fit, form), expected)
})

test_that("bind_features() is cbind() of files and matrices", {
  x <- replace(calls, c(3, 500), NA)
  files <- list(
    local_bed(x[, 1:6], variants = bim[1:6, ]), local_bed(x[, 7:12], variants = bim[7:12, ])
  )
  expect_identical(blocks_read(x, bound <- bind_features(files))$passes, 0)
  expect_equal(as.matrix(bound[9:2, c(8, 1, 12, 8)]), x[9:2, c(8, 1, 12, 8)])
  expected <- ridge_reml(impute_mean(x), trait)
  forms <- list(
    impute_mean(bound), bind_features(impute_mean(files)),
    bind_features(impute_mean(files[[1]]), files[[2]])
  )
  for (form in forms) {
    fit <- ridge_reml(form, trait, control = ridge_control(memory = 1e4))
    expect_equal(coef(fit), coef(expected), tolerance = 1e-6)
    expect_equal(predict(fit, local_cohort(12:1)), predict(fit, calls[-train, ]))
  }
  fit <- ridge_fit(bind_features(local_bed(calls, variants = bim), sin(1:60)), trait, 1)
  expect_equal(predict(fit, bind_features(local_cohort(), sin(41:60))), fitted(fit)[-train])
  expect_refusal(bind_features(files[[1]], x[60:1, ]), "names", "different order")
  expect_refusal(bind_features(files[[1]], x[-1, ]), "shape")
  expect_refusal(bind_features(), "argument")
})

test_that("individuals are matched by FID and IID", {
  traits <- data.frame(FID = rep(paste0("F", 1:15), each = 4), IID = 1:4, y = trait)
  traits[1:2, 1:2] <- list(c("a_b", "a"), c("c", "b_c"))
  x <- `rownames<-`(calls, traits$IID)
  order <- c(2, 1, 3:4, 57:60, 5:56)
  for (simple_names in c(TRUE, FALSE)) {
    bed <- local_bed(x, simple_names, families = traits$FID)
    for (by in list(c("FID", "IID"), c("IID", "FID"))) {
      data <- align_rows(traits = traits[order, ], bed = impute_mean(bed), by = by)
      expect_equal(as.matrix(data$bed), calls[order, ], ignore_attr = TRUE)
      fit <- ridge_fit(data$bed, data$traits["y"], 1)
      expect_equal(coef(fit), coef(ridge_fit(calls, trait, 1)), ignore_attr = TRUE)
    }
  }
  bed <- local_bed(x, families = traits$FID)
  expect_refusal(align_rows(bed, traits, by = "IID"), "names", "several families")
  expect_refusal(align_rows(x, traits, by = "IID"), "names", "several families")
  expect_refusal(align_rows(bed, traits[-1], by = c("FID", "IID")), "names", "FID")
  reordered <- local_bed(x, families = traits$FID[c(1:4, 57:60, 5:56)])
  expect_refusal(bind_features(bed, reordered), "names", "different order")
  data <- align_rows(y = rev(trait), bed = local_bed(calls), by = c("FID", "IID"))
  expect_equal(as.matrix(data$bed), calls[60:1, ], ignore_attr = TRUE)
})

test_that("-9 is reported where it is a missing-value code, and only there", {
  set.seed(1)
  codes <- list(rnorm(60), 1 + (trait > median(trait)), round(rexp(60) * 300), rnorm(60, sd = 10))
  for (y in codes) {
    y <- replace(y, 1:4, -9)
    expect_warning(fit <- ridge_fit(calls, y, 1), class = "manyridge_warning_missing_code")
    expect_warning(model_score(fit, calls, y), class = "manyridge_warning_missing_code")
    expect_silent(ridge_fit(calls, y, 1, weights = as.double(y != -9)))
  }
  for (y in list(rep(-9:10, 3), c(-9, rnorm(59, sd = 10)), c(-9, round(rnorm(59, sd = 4), 1)))) {
    expect_silent(ridge_fit(calls, y, 1))
  }
})

test_that("a path or a data frame of factors gets a message that names the remedy", {
  path <- local_bed(calls)@path
  expect_refusal(ridge_reml(path, trait), "type", "BEDMatrix")
  expect_refusal(ridge_reml(list(genes = sub(".bed$", "", path)), trait), "type", "BEDMatrix")
  expect_refusal(impute_mean(path), "type", "BEDMatrix")
  expect_refusal(ridge_reml(expand.grid(a = gl(6, 1), b = gl(10, 1)), trait), "type", "groups")
})

test_that("a kinship matrix predicts candidates after a fit to repeated records", {
  kinship <- tcrossprod(calls)
  records <- data.frame(id = rownames(calls)[c(train, 1:20)], y = trait)
  data <- suppressMessages(align_rows(records, kinship, by = "id"))
  fit <- kernel_ridge_fit(data$kinship, unname(trait), 1, kernel = precomputed_kernel())
  expected <- predict(ridge_fit(calls[records$id, ], unname(trait), 1), calls[-train, ])
  expect_equal(predict(fit, kinship[-train, 60:1]), expected)
  # With a term per record, the columns of one ID differ, and a name no longer identifies one.
  fit <- kernel_ridge_fit(data$kinship + diag(60), unname(trait), 1, kernel = precomputed_kernel())
  expect_refusal(predict(fit, kinship[-train, ]), "names", "repeated")
})
