# For each difference in known.py, the way to get ancova's answer from R. A mend changes the data in `env`, or puts a
# wrapper there in front of one of R's functions. ancova must then match R byte for byte.

wrap <- function(env, names, wrapper) for (name in names) local({
  inner <- get(name, env)
  assign(name, function(...) wrapper(inner, ...), env)
})

# Replace a function that a package uses, until the next case.
patch <- function(env, where, name, value) {
  original <- where[[name]]
  env$undo <- c(env$undo, function() assign(name, original, where))
  unlockBinding(name, where)
  assign(name, value, where)
}

# A copy of a function that sees these functions in place of its package's.
seeing <- function(original, ...) `environment<-`(original, list2env(list(...), parent = environment(original)))

refit <- function(m, env, ...) eval(as.call(modifyList(as.list(getCall(m)), list(...))), env)

with_terms_replaced <- function(m, env, replacements) {
  text <- deparse1(formula(m))
  for (pattern in names(replacements)) text <- gsub(pattern, replacements[[pattern]], text, perl = TRUE)
  refit(m, env, formula = as.formula(text, env))
}

MEASURED <- c("x", "z", "twice")
CUT <- "cut\\(q, c\\(0, 3, 6, 9\\)\\)"
MEANS <- c("emmeans", "emtrends", "ref_grid")
units_of <- function(d) sapply(MEASURED, function(name) 2^round(log2(mean(abs(d[[name]]), na.rm = TRUE))))

null_space <- function(x) with(svd(x, nv = ncol(x)), v[, c(d, numeric(ncol(x)))[seq_len(ncol(x))] < 1e-9, drop = FALSE])

# Each level that interaction(f, g) lacks gets a coefficient that cannot be estimated.
emm_basis.unseen <- function(object, trms, xlev, grid, ...) {
  class(object) <- setdiff(class(object), "unseen")
  basis <- emm_basis(object, trms, xlev, grid, ...)
  cells <- paste(grid$f, grid$g, sep = ".")
  unseen <- outer(cells, setdiff(cells, model.frame(object)[["interaction(f, g)"]]), "==") + 0
  if (!ncol(unseen)) return(basis)
  null <- if (anyNA(basis$nbasis)) matrix(0, ncol(basis$X), 0) else basis$nbasis
  modifyList(basis, list(X = cbind(basis$X, unseen), bhat = c(basis$bhat, rep(NA, ncol(unseen))),
                         nbasis = as.matrix(Matrix::bdiag(null, diag(ncol(unseen))))))
}
.S3method("emm_basis", "unseen", emm_basis.unseen)

range_tail <- Vectorize(function(q, means, df) if (!is.finite(q + df)) NA else integrate(rel.tol = 1e-10, function(p)
  ptukey(q * sqrt(qchisq(p^4, df) / df), means, Inf, lower.tail = FALSE) * 4 * p^3, 0, 1)$value)
range_quantile <- Vectorize(function(p, means, df) if (!is.finite(df)) NA else
  uniroot(function(q) 1 - range_tail(q, means, df) - p, c(1, 200), tol = 1e-11)$root)

# The columns of new rows, and those of the rows that the fit rests on.
new_and_fitted_rows <- function(m, frame) list(
  new = model.matrix(delete.response(terms(m)), frame, m$contrasts),
  fitted = model.matrix(m)[(weights(m) %||% 1) > 0, , drop = FALSE])

MENDS <- list(
  tukey_by_integration = function(env) {
    imports <- parent.env(asNamespace("emmeans"))
    patch(env, imports, "ptukey", function(q, nmeans, df, lower.tail = TRUE)
      if (any(is.finite(df))) abs(lower.tail - range_tail(q, nmeans, df)) else ptukey(q, nmeans, df, lower.tail = lower.tail))
    patch(env, imports, "qtukey", function(p, nmeans, df)
      if (any(is.finite(df))) range_quantile(p, nmeans, df) else qtukey(p, nmeans, df))
  },

  no_removed_variables = function(env) wrap(env, MEANS, function(inner, m, ...) {
    variables <- function(terms) sapply(attr(terms, "variables"), deparse1)
    kept <- terms(formula(terms(formula(m), simplify = TRUE)))
    m$terms <- structure(kept, predvars = attr(m$terms, "predvars")[match(variables(kept), variables(m$terms))])
    inner(m, ...)
  }),

  true_scheffe_rank = function(env) wrap(env, "summary", function(inner, pairs, ...) {
    means <- (1 + sqrt(1 + 8 * nlevels(factor(pairs@grid$contrast)))) / 2
    inner(pairs, ..., scheffe.rank = means - 1)
  }),

  exact_zeros = function(env) wrap(env, c("contrast", "pairs", "emmeans"), function(inner, ...) {
    zapped <- function(grid) `slot<-`(grid, "linfct", value = grid@linfct * (abs(grid@linfct) > 1e-13))
    result <- inner(...)
    if (isS4(result)) zapped(result) else replace(result, TRUE, lapply(unclass(result), zapped))
  }),

  no_weightless_rows = function(env) wrap(env, c("drop1", "step"), function(inner, m) {
    own <- getCall(m)$subset
    result <- do.call(inner, list(refit(m, env, subset = bquote(w0 > 0 & .(own %||% TRUE)))), envir = env)
    if (inherits(result, "lm")) result$call$subset <- own
    result
  }),

  offset_without_columns = function(env) for (name in c("lm.fit", "lm.wfit")) local({
    inner <- get(name, asNamespace("stats"))
    patch(env, asNamespace("stats"), name, function(x, y, ..., offset = NULL)
      if (ncol(x) || is.null(offset)) inner(x, y, ..., offset = offset) else inner(x, y - offset, ...))
  }),

  exact_residuals = function(env) wrap(env, "summary", function(inner, m) {
    m$residuals[names(which(hatvalues(m) == 1))] <- 0
    inner(m)
  }),

  no_subnormal_p = function(env) wrap(env, c("glance", "tidy"), function(inner, m) {
    table <- inner(m)
    table$p.value[table$p.value < .Machine$double.xmin] <- 0
    table
  }),

  strict_estimability = function(env) options(emmeans = list(estble.tol = 1e-16)),

  car_refits_the_same_rows = function(env) patch(env, asNamespace("car"), "lm2glm", function(m) {
    m$call[[1]] <- quote(glm)
    refit(m, env, epsilon = 1e-4)  # glm sets a column aside at epsilon / 1000, which is then lm's 1e-7
  }),

  ordinary_units = function(env) {
    units <- units_of(env$d)
    for (name in MEASURED) env$d[[name]] <- env$d[[name]] / units[[name]]
  },

  # The grid and the trends stay in the data's units.
  ordinary_units_in_formula = function(env) wrap(env, MEANS, function(inner, m, ...) {
    scaled <- sprintf("I(%s / %.17g)", MEASURED, units_of(env$d))
    result <- inner(with_terms_replaced(m, env, setNames(scaled, sprintf("(?<!scale\\()\\b%s\\b", MEASURED))), ...)
    if (!"var" %in% ...names()) return(result)
    unit <- units_of(env$d)[["x"]]  # R takes any short row as estimable
    replace(result, TRUE, lapply(unclass(result), function(grid) {
      grid@linfct <- grid@linfct * unit
      grid@bhat <- grid@bhat / unit
      grid@V <- grid@V / unit^2
      grid
    }))
  }),

  only_factors_nested = function(env) wrap(env, MEANS, function(inner, m, ...) {
    uncut <- with_terms_replaced(m, env, setNames("q", CUT))
    found <- emmeans::ref_grid(uncut)@model.info$nesting
    found <- Filter(length, lapply(found[setdiff(names(found), c(MEASURED, "q"))], setdiff, c(MEASURED, "q")))
    inner(m, ..., nesting = if (length(found)) found)
  }),

  bins_as_numbers = function(env) wrap(env, MEANS, function(inner, m, ...) {
    bins <- sprintf("I(0 + cbind(%sq > 3 & q <= 6, q > 6))", if (inherits(m, "coxph")) "" else "q <= 3, ")
    inner(with_terms_replaced(m, env, setNames(bins, CUT)), ...)
  }),

  unseen_cells = function(env) wrap(env, MEANS, function(inner, m, ...) {
    if (class(m)[1] == "lm") m <- refit(m, env, contrasts = list("interaction(f, g)" = "contr.treatment"))
    inner(structure(m, class = c("unseen", class(m))), ...)
  }),

  heavy_weights = function(env) wrap(env, "Anova", function(inner, m, ...) {
    table <- inner(refit(m, env, weights = bquote(2^80 * .(getCall(m)$weights %||% quote(same / 7)))), ...)
    table[["Sum Sq"]] <- table[["Sum Sq"]] / 2^80
    table
  }),

  estimable_predictions = function(env) wrap(env, "predict", function(inner, m, new, ...) {
    rows <- new_and_fitted_rows(m, model.frame(delete.response(terms(m)), new, na.action = na.pass, xlev = m$xlevels))
    sizes <- apply(abs(rows$fitted), 2, max)
    sizes[sizes == 0] <- 1
    left <- crossprod(null_space(t(t(rows$fitted) / sizes)), t(replace(rows$new, is.na(rows$new), 0)) / sizes)
    result <- inner(m, new, ...)
    result[rep_len(colSums(left^2) > 1e-10, length(result))] <- NA
    result
  })
)
