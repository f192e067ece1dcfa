# Features in files, and how much of them a piece of code reads.

# Counts of alleles with names, of which a share is missing.
draw_genotypes <- function(n, p, missing = 0) {
  x <- matrix(stats::rbinom(n * p, 2, rep(stats::runif(p, 0.2, 0.8), each = n)), n)
  x[stats::runif(n * p) < missing] <- NA
  with_names(x, paste0("id", seq_len(n)), paste0("snp", seq_len(p)))
}

# A fit on a filled matrix gives new rows the means of its own rows, which are not the ones that
# filled it. So the new rows of such a comparison are made complete.
complete_rows <- function(x, rows) replace(x, is.na(x) & row(x) %in% rows, 1L)

# PLINK's layout: three magic bytes, and then each column at two bits a genotype.
write_bed <- function(x, path) {
  codes <- matrix(0L, 4 * ceiling(nrow(x) / 4), ncol(x))
  codes[seq_len(nrow(x)), ] <- ifelse(is.na(x), 1L, c(3L, 2L, 0L)[x + 1])
  writeBin(as.raw(c(0x6c, 0x1b, 1, colSums(matrix(codes, 4) * 4^(0:3)))), path)
}

local_bed <- function(x, simple_names = TRUE, env = parent.frame(), families = "family",
                      variants = data.frame(1, colnames(x), 0, seq_len(ncol(x)), "A", "C")) {
  testthat::skip_if_not_installed("BEDMatrix")
  stem <- file.path(withr::local_tempdir(.local_envir = env), "calls")
  write_bed(x, paste0(stem, ".bed"))
  writeLines(paste(families, rownames(x), 0, 0, 0, -9), paste0(stem, ".fam"))
  writeLines(do.call(paste, variants), paste0(stem, ".bim"))
  suppressMessages(BEDMatrix::BEDMatrix(stem, simple_names = simple_names))
}

# A fit to a matrix warns when it is given a .bed file. test-plink.R asserts that.
without_allele_warning <- function(code) suppressWarnings(code, "manyridge_warning_variants")

# Each is a function of an integer matrix, and of the frame for which its file is to last.
file_containers <- list(
  bed = function(x, env = parent.frame()) local_bed(x, env = env),
  big = function(x, env = parent.frame()) local_big_matrix(x, "char", env = env),
  hdf5 = function(x, env = parent.frame()) local_hdf5(x, env = env)
)

plain_imputed <- function(x, from = x) {
  means <- colMeans(from, na.rm = TRUE)
  x[is.na(x)] <- replace(means, is.nan(means), 0)[col(x)[is.na(x)]]
  x
}

# The `rows` and `columns` of each block that `code` reads from a file, and the `passes` that those
# make over `x`.
blocks_read <- function(x, code) {
  sizes <- matrix(0, 0, 2)
  note <- function(frame) sizes <<- rbind(sizes, lengths(list(frame$rows, frame$columns)))
  namespace <- asNamespace("manyridge")
  tracer <- bquote(.(note)(environment()))
  suppressMessages(trace("read_stored", tracer, print = FALSE, where = namespace))
  on.exit(suppressMessages(untrace("read_stored", where = namespace)))
  force(code)
  passes <- sum(sizes[, 1] * sizes[, 2]) / prod(dim(x))
  list(rows = sizes[, 1], columns = sizes[, 2], passes = passes)
}
