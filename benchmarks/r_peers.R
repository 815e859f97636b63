# Rscript r_peers.R METHOD FOLDER
# Reads arrays of doubles from FOLDER, and writes the least time and the solutions to FOLDER/output.

arguments <- commandArgs(trailingOnly = TRUE)
method <- arguments[1]
in_folder <- function(name) file.path(arguments[2], name)
input <- function(name) readBin(in_folder(name), "double", file.size(in_folder(name)) / 8)

is_conquer <- startsWith(method, "conquer")
suppressPackageStartupMessages(
  library(if (is_conquer) "conquer" else "quantreg", character.only = TRUE)
)
set.seed(1)
tau <- input("tau")
lambdas <- input("lambdas")

sparse_input <- function(name) {
  part <- function(suffix) input(paste0(name, "_", suffix))
  new("matrix.csr",
    ra = part("ra"), ja = as.integer(part("ja")), ia = as.integer(part("ia")),
    dimension = as.integer(part("shape"))
  )
}

sparse_problems <- function() {
  rows <- sparse_input("rows")
  problem <- list(X = rows, y = input("y"), rhs = input("rhs"))
  # The default work space is too small for factors that fill in.
  room <- min(ncol(rows)^2, 100 * ncol(rows) + 1e6)
  problem$control <- list(tmpmax = room, nnzlmax = 2 * room, nsubmax = 2 * room)
  if (method == "sfnc") problem <- c(problem, list(C = sparse_input("C"), d = input("d")))
  list(problem)
}

dense_problems <- function() {
  shape <- as.integer(input("shape"))
  designs <- array(input("designs"), shape)
  y <- matrix(input("y"), shape[1])
  columns <- if (is_conquer) -1 else TRUE # conquer adds the intercept itself
  lapply(seq_len(shape[3]), function(k) list(X = designs[, columns, k], y = y[, k]))
}

solver <- switch(method,
  br = function(p) rq.fit.br(p$X, p$y, tau)$coefficients,
  fnb = function(p) rq.fit.fnb(p$X, p$y, tau)$coefficients,
  pfn = function(p) rq.fit.pfn(p$X, p$y, tau)$coefficients,
  sfn = function(p) rq.fit.sfn(p$X, p$y, tau, p$rhs, p$control)$coefficients,
  sfnc = function(p) rq.fit.sfnc(p$X, p$y, p$C, p$d, tau, p$rhs, p$control)$coefficients,
  process = function(p) {
    steps <- rq(p$y ~ p$X - 1, tau = -1)$sol # tau and two other rows, then the coefficients
    steps[-(1:3), findInterval(input("levels"), steps[1, ])]
  },
  bootstrap = function(p) {
    boot.rq(p$X, p$y, tau, R = input("resamples"), bsmethod = "xy")
    rq.fit.br(p$X, p$y, tau)$coefficients
  },
  conquer_cv = function(p) conquer.cv.reg(p$X, p$y, tau = tau, kfolds = input("folds"))$coeff.min,
  conquer = function(p) conquer(p$X, p$y, tau)$coeff,
  conquer_lasso = function(p) {
    fit <- conquer.reg(p$X, p$y, lambdas / length(p$y), tau)
    fit$coeff[, order(fit$lambda, decreasing = TRUE)]
  }
)

problems <- if (startsWith(method, "sfn")) sparse_problems() else dense_problems()
times <- c()
while (sum(times) < input("repeat_seconds")) {
  start <- Sys.time()
  solutions <- suppressWarnings(lapply(problems, solver))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(c(min(times), unlist(solutions, use.names = FALSE)), in_folder("output"))
