# Rscript r_peers.R METHOD FOLDER
# Reads arrays of doubles from FOLDER, and writes the least time and the solutions to FOLDER/output.

arguments <- commandArgs(trailingOnly = TRUE)
method <- arguments[1]
in_folder <- function(name) file.path(arguments[2], name)
input <- function(name) readBin(in_folder(name), "double", file.size(in_folder(name)) / 8)

package <- sub("_.*", "", method)
if (!package %in% c("conquer", "hdqr", "hqreg", "PRIMAL")) package <- "quantreg"
suppressPackageStartupMessages(library(package, character.only = TRUE))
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
  if (method == "sfnc") problem <- c(problem, list(C = sparse_input("C"), d = input("d")))
  # Factors that fill in need more than the default work space, and more than they need is slower.
  for (room in c(0, 6 * ncol(rows) * 4^(0:6))) {
    problem$control <- list(warn.mesg = FALSE)
    if (room > 0) problem$control[c("tmpmax", "nnzlmax", "nsubmax")] <- room + 4 * length(rows@ra)
    if (!inherits(try(solver(problem), silent = TRUE), "try-error")) break
  }
  list(problem)
}

dense_problems <- function() {
  shape <- as.integer(input("shape"))
  designs <- array(input("designs"), shape)
  y <- matrix(input("y"), shape[1])
  columns <- if (package == "quantreg") TRUE else -1 # the others add the intercept themselves
  lapply(seq_len(shape[3]), function(k) list(X = designs[, columns, k], y = y[, k]))
}

# Codes from 1 to 12 ask for more work space.
checked <- function(fit) if (fit$ierr %in% 1:12) stop("no room") else fit$coefficients

solver <- switch(method,
  br = function(p) rq.fit.br(p$X, p$y, tau)$coefficients,
  fnb = function(p) rq.fit.fnb(p$X, p$y, tau)$coefficients,
  pfn = function(p) rq.fit.pfn(p$X, p$y, tau)$coefficients,
  sfn = function(p) checked(rq.fit.sfn(p$X, p$y, tau, p$rhs, p$control)),
  sfnc = function(p) checked(rq.fit.sfnc(p$X, p$y, p$C, p$d, tau, p$rhs, p$control)),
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
    as.matrix(fit$coeff)[, order(fit$lambda, decreasing = TRUE)]
  },
  conquer_group = function(p) {
    groups <- as.integer(input("groups"))
    fit <- conquer.reg(p$X, p$y, lambdas / length(p$y), tau,
      penalty = "group", group = groups, weights = sqrt(tabulate(groups))
    )
    as.matrix(fit$coeff)[, order(fit$lambda, decreasing = TRUE)]
  },
  hdqr = function(p) {
    # Its default would add a ridge.
    fit <- hdqr(p$X, p$y, tau, lambda = lambdas / length(p$y), lam2 = 0, standardize = FALSE)
    rbind(fit$b0, as.matrix(fit$beta))
  },
  hqreg = function(p) hqreg_raw(p$X, p$y, "quantile", tau = tau, lambda = lambdas / length(p$y))$beta,
  # It has no intercept, so it solves a smaller problem, and its error includes that.
  PRIMAL = function(p) {
    fit <- QuantileRegression_solver(p$X, p$y, 20 * min(dim(p$X)), min(lambdas), tau)
    rbind(0, as.matrix(fit$beta)[, pmax(findInterval(-lambdas, -fit$lambda), 1)])
  }
)

problems <- if (startsWith(method, "sfn")) sparse_problems() else dense_problems()
times <- c()
while (length(times) < input("runs")) {
  start <- Sys.time()
  solutions <- suppressWarnings(lapply(problems, solver))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(c(min(times), unlist(solutions, use.names = FALSE)), in_folder("output"))
