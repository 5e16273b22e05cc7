# A Cox fit sorts its rows, and may use factors alone. Then only an offset of rounding size changes its rounding.
COX_FIT <- coxph.fit
jitter_fit <- function(env) patch(env, asNamespace("survival"), "coxph.fit", function(x, y, strata, offset, ...)
  COX_FIT(x, y, strata, offset + rnorm(nrow(y)) * 2^-52, ...))

# The log-likelihood and rank of a Cox model with some of its terms, on the same rows, weights, offset and strata.
cox_submodel <- function(m, terms) {
  frame <- model.frame(m)
  x <- model.matrix(m)[, unlist(m$assign[terms]), drop = FALSE]
  shift <- model.offset(frame) %||% numeric(nrow(x))
  group <- frame[["strata(k)"]] %||% numeric(nrow(x))
  formula <- if (ncol(x)) m$y ~ x + offset(shift) + strata(group) else m$y ~ offset(shift) + strata(group)
  fit <- coxph(formula, weights = model.weights(frame), ties = m$method, robust = FALSE)
  c(loglik = tail(fit$loglik, 1), rank = sum(!is.na(coef(fit))))
}

# The weighted score residuals, summed event by event. R's running sums lose the small risks.
cox_scores <- function(m) {
  x <- model.matrix(m)
  stratum <- max.col(stratum_columns(model.frame(m)))
  is_event <- m$y[, "status"] == 1
  scores <- 0 * x
  for (i in which(is_event)) {
    is_at_risk <- stratum == stratum[i] & m$y[, "time"] >= m$y[i, "time"]
    is_tied <- is_at_risk & is_event & m$y[, "time"] == m$y[i, "time"]
    share_gone <- (m$method == "efron") * mean(which(is_tied) < i)
    risks <- exp(m$linear.predictors) * is_at_risk * (1 - is_tied * share_gone)
    risks <- risks / sum(m$weights * risks)
    centred <- sweep(x, 2, colSums(m$weights * risks * x))
    scores <- scores + centred * (is_tied / sum(is_tied) - mean(m$weights[is_tied]) * risks)
  }
  scores * m$weights
}

# The model's own variance along the directions whose information the last step more than halved.
runaway_variance <- function(m, env) {
  is_kept <- !is.na(coef(m))
  back <- replace(coef(m), !is_kept, 0) - drop(m$naive.var %*% colSums(cox_scores(m)))
  earlier <- refit(m, env, init = back, iter.max = 0)$naive.var[is_kept, is_kept]
  root <- chol(m$naive.var[is_kept, is_kept])
  parts <- eigen(root %*% chol2inv(chol(earlier)) %*% t(root), symmetric = TRUE)
  variance <- 0 * m$naive.var
  variance[is_kept, is_kept] <- crossprod(crossprod(parts$vectors[, parts$values > 2, drop = FALSE], root))
  variance
}

# Beside an infinite coefficient ancova keeps five digits, so its covariance stands in where it agrees to four.
with_checked_covariance <- function(m, env) {
  stopifnot(diff(range(m$linear.predictors)) > 10)
  covariance <- env$ancova$covariance
  exact <- crossprod(cox_scores(m) %*% m$naive.var) + runaway_variance(m, env)
  stopifnot(abs(covariance - exact) <= 2e-4 * sqrt(outer(diag(exact), diag(exact))))
  `$<-`(m, "var", covariance)
}

containing <- function(m, term) {
  has <- attr(terms(m), "factors")[, names(m$assign), drop = FALSE] > 0
  colnames(has)[colSums(has[has[, term], , drop = FALSE]) == sum(has[, term])]
}

anova_table <- function(columns, statistic, after_title, ...) {
  columns[["Pr(>Chisq)"]] <- pchisq(columns[[statistic]], columns$Df, lower.tail = FALSE)
  structure(data.frame(columns, check.names = FALSE), class = c("anova", "data.frame"),
            heading = c(paste0("Analysis of Deviance Table (Type II tests)", after_title), ...))
}

stratum_columns <- function(frame) {
  group <- frame[["strata(k)"]]
  if (is.null(group)) matrix(1, nrow(frame)) else diag(nlevels(group))[group, , drop = FALSE]
}

# The rows of a Cox model that are at risk at some event, beside indicators of their strata.
rows_at_risk <- function(m) {
  strata <- stratum_columns(model.frame(m))
  first_event <- ave(ifelse(m$y[, "status"] == 1, m$y[, "time"], Inf), max.col(strata), FUN = min)
  is_at_risk <- m$y[, "time"] >= first_event
  list(x = model.matrix(m)[is_at_risk, , drop = FALSE], strata = strata[is_at_risk, , drop = FALSE])
}

# Whether the likelihood has no maximum, and R went on until it ran out of iterations, lost a column to rounding, or had
# risks so far apart (e^25) that their sums keep under six digits.
has_diverged <- function(m) {
  rows <- rows_at_risk(m)
  rank <- qr(cbind(rows$strata, rows$x))$rank - qr(rows$strata)$rank
  m$iter > coxph.control()$iter.max || sum(!is.na(coef(m))) < rank || diff(range(m$linear.predictors)) > 25
}

# A Cox model's baseline hazard acts as an intercept. It gets a coefficient of zero, and counts in what is estimable.
emm_basis.relative <- function(object, ...) {
  class(object) <- setdiff(class(object), "relative")
  basis <- emm_basis(object, ...)
  rows <- rows_at_risk(object)
  sizes <- apply(abs(rows$x), 2, max)
  sizes[sizes == 0] <- 1
  null <- null_space(qr.resid(qr(rows$strata), t(t(rows$x) / sizes))) / sizes
  if (!ncol(null)) return(basis)
  counts <- colSums(stratum_columns(model.frame(object))) / pmax(colSums(rows$strata), 1)
  centre <- apply(rows$x, 2, weighted.mean, rows$strata %*% counts)
  modifyList(basis, list(X = cbind(basis$X, 1), bhat = c(basis$bhat, 0), V = rbind(cbind(basis$V, 0), 0),
                         nbasis = qr.Q(qr(rbind(null, -centre %*% null)))))
}
.S3method("emm_basis", "relative", emm_basis.relative)

new_and_fitted_rows <- function(m, frame)
  list(new = cbind(model.matrix(m, frame), stratum_columns(frame)), fitted = do.call(cbind, rows_at_risk(m)))

MENDS <- c(MENDS, list(
  rows_not_events = function(env)
    patch(env, asNamespace("stats"), "nobs", function(object, ...) object$n),

  cox_errors_at_the_estimates = function(env) env$after_fit <- function(m) {
    stopifnot(m$iter > coxph.control()$iter.max)
    at_estimates <- refit(m, env, init = replace(coef(m), is.na(coef(m)), 0), iter.max = 0)
    modifyList(m, at_estimates[intersect(c("var", "naive.var"), names(m))])
  },

  cox_scores_by_definition = function(env) env$after_fit <- function(m) with_checked_covariance(m, env),

  stepped_scores_by_definition = function(env) wrap(env, "step", function(inner, m)
    with_checked_covariance(do.call(inner, list(m), envir = env), env)),

  cox_null_space = function(env) wrap(env, MEANS, function(inner, m, ...)
    inner(structure(m, class = c("relative", class(m))), ...)),

  solve_at_any_scale = function(env) env$cox.zph <- seeing(cox.zph, solve = function(...) solve(..., tol = 0)),

  without_aliased_columns = function(env) wrap(env, "cox.zph", function(inner, m) {
    kept <- Filter(length, lapply(m$assign, intersect, which(!is.na(coef(m)))))
    frame <- model.frame(m)
    data <- c(setNames(lapply(kept, function(own) model.matrix(m)[, own]), paste0("term", seq_along(kept))),
              list(y = m$y, group = max.col(stratum_columns(frame)), shift = model.offset(frame) %||% numeric(m$n),
                   w = as.numeric(model.weights(frame) %||% rep(1, m$n))))
    formula <- reformulate(c(names(data)[seq_along(kept)], "strata(group)", "offset(shift)"), "y", env = list2env(data))
    result <- inner(eval(bquote(coxph(.(formula), weights = w, ties = .(m$method)))))
    rownames(result$table) <- c(names(kept), "GLOBAL")
    result
  }),

  real_weights = function(env) env$d$k <- as.numeric(env$d$k),

  wald_test_of_z_values = function(env) wrap(env, "summary", function(inner, m) {
    kept <- !is.na(coef(m))
    z <- (coef(m) / sqrt(diag(vcov(m))))[kept]
    m$wald.test <- coxph.wtest(cov2cor(vcov(m)[kept, kept, drop = FALSE]), z, toler.chol = 1e-15)$test
    inner(m)
  }),

  robust_score_by_qr = function(env) wrap(env, "summary", function(inner, m) {
    scores <- as.matrix(residuals(refit(m, env, iter.max = 0), "score", weighted = TRUE))[, !is.na(coef(m)), drop = FALSE]
    m$rscore <- sum(qr.fitted(qr(scores), rep(1, nrow(scores))))
    inner(m)
  }),

  sequential_cox_refits = function(env) wrap(env, "anova", function(inner, m) {
    table <- inner(m)
    fits <- sapply(0:length(m$assign), function(count) cox_submodel(m, seq_len(count)))
    table[1:3] <- list(fits["loglik", ], c(NA, 2 * diff(fits["loglik", ])), c(NA, diff(fits["rank", ])))
    table[[4]] <- pchisq(table[[2]], table[[3]], lower.tail = FALSE)
    table
  }),

  type_2_cox_refits = function(env) wrap(env, "Anova", function(inner, m) {
    changes <- sapply(names(m$assign), function(term) {
      others <- setdiff(names(m$assign), containing(m, term))
      cox_submodel(m, c(others, term)) - cox_submodel(m, others)
    })
    statistic <- setNames(ifelse(changes["rank", ] > 0, 2 * changes["loglik", ], NA), colnames(changes))
    anova_table(list("LR Chisq" = statistic, Df = changes["rank", ]), "LR Chisq", "")
  }),

  type_2_cox_wald_tests = function(env) wrap(env, "Anova", function(inner, m) {
    wald <- function(terms) {
      own <- intersect(unlist(m$assign[terms]), which(!is.na(coef(m))))
      z <- coef(m)[own] / sqrt(diag(vcov(m)))[own]
      c(length(own), if (length(own)) z %*% solve(cov2cor(vcov(m)[own, own, drop = FALSE]), z) else 0)
    }
    tests <- sapply(names(m$assign), function(term) wald(containing(m, term)) - wald(setdiff(containing(m, term), term)))
    tests <- tests[, tests[1, ] > 0, drop = FALSE]  # as car does, where it answers
    anova_table(list(Df = setNames(tests[1, ], colnames(tests)), Chisq = tests[2, ]), "Chisq", "\n", "Response: Surv(time, status)")
  })
))
