# Effective draws per second of gbn and JAGS, on a 20-node non-linear GBN with evidence on its 7 leaves.
#   Rscript benches/jags.R target/release/gbn      (needs rjags and posterior)
# JAGS is timed from compiling the model to the last draw; gbn as a whole process, diagnostics included.
suppressMessages({ library(rjags); library(posterior) })
binary <- commandArgs(trailingOnly = TRUE)[1]
chains <- 4
draws <- 10000

# Each row is a variable, its mean, its variance (NA for log-odds) and its observed value.
network <- read.table(header = TRUE, sep = "|", strip.white = TRUE, text = "
name | mean                       | variance | seen
A1   | 0                          | 1        | NA
A2   | 1                          | 1        | NA
A3   | -0.5                       | 2        | NA
A4   | 0                          | 1        | NA
B1   | 2*tanh(A1) + 0.5*A2        | 0.5      | NA
B2   | 0.5*A1*A2 + A3             | 1        | NA
B3   | exp(0.3*A3) - A4           | 0.5      | NA
B4   | sqrt(1 + A4^2) + 0.3*A2    | 0.3      | NA
B5   | A1 - A3                    | NA       | NA
C1   | tanh(B1 - B2) + B5         | 0.4      | NA
C2   | 0.2*B2^2 + 0.6*B3          | 1        | NA
C3   | log(1 + exp(B3)) - 0.5*B4  | 0.5      | NA
C4   | max(B4, B1) - B5           | 0.6      | NA
Y1   | 1.5*tanh(C1) + 0.2*C2      | 0.25     | 1.1
Y2   | C2 + 0.3*C1*C3             | 0.5      | 2.0
Y3   | exp(0.4*C3)                | 0.1      | 1.4
Y4   | C4 - 0.1*C4^2 + 0.5*C3     | 0.3      | 0.9
Y5   | -1 + C1 + 0.5*C4           | NA       | 1
Y6   | 0.5*C2 - B1                | NA       | 0
Y7   | abs(B2) + A4               | 0.5      | 1.5")
hidden <- network$name[is.na(network$seen)]
seen <- with(network[!is.na(network$seen), ], setNames(as.list(seen), name))

by_jags <- function(seed) {
  laws <- with(network, ifelse(is.na(variance), sprintf("dbern(ilogit(%s))", mean), sprintf("dnorm(%s, %.17g)", mean, 1 / variance)))
  text <- paste("model {", paste(network$name, "~", laws, collapse = "\n"), "}")
  inits <- lapply(seq_len(chains), \(chain) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = chains * seed + chain))
  seconds <- system.time({
    model <- jags.model(textConnection(text), seen, inits, chains, n.adapt = 500, quiet = TRUE)
    samples <- coda.samples(model, hidden, draws, progress.bar = "none")
  })[["elapsed"]]
  table <- summarise_draws(as_draws(samples), "mean", mcse = mcse_mean, "ess_bulk")
  list(seconds = seconds, table = as.data.frame(table)[match(hidden, table$variable), ])
}

by_gbn <- function(seed, flags = character()) {
  script <- tempfile(fileext = ".gbn")
  result <- tempfile(fileext = ".csv")
  noises <- ifelse(is.na(network$variance), "logistic", paste("var", network$variance))
  given <- paste0(names(seen), "=", seen, collapse = ", ")
  command <- sprintf('gibbs chains=%d n=%d burn=500 seed=%d given %s to "%s"', chains, draws, seed, given, result)
  writeLines(c(paste(network$name, "<-", network$mean, "~", noises), command), script)
  seconds <- system.time(stopifnot(system2(binary, c("run", script, flags), stdout = FALSE) == 0))[["elapsed"]]
  list(seconds = seconds, table = read.csv(result))
}

runs <- list(jags = lapply(1:3, by_jags), gbn = lapply(1:3, by_gbn), `gbn, one thread` = lapply(1:3, by_gbn, c("--threads", "1")))
for (name in names(runs)) {
  ess <- sapply(runs[[name]], \(run) min(run$table$ess_bulk))
  seconds <- sapply(runs[[name]], \(run) run$seconds)
  cat(sprintf("%-16s %6.3f s  least ESS %6.0f  per second %7.0f\n", name, median(seconds), median(ess), median(ess / seconds)))
}
gaps <- with(list(a = runs$jags[[1]]$table, b = runs$gbn[[1]]$table), abs(a$mean - b$mean) / sqrt(a$mcse^2 + b$mcse^2))
cat(sprintf("largest gap between the means: %.1f standard errors\n", max(gaps)))
