package io.quire.router.plan;

import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.exec.ScanCount;
import org.jspecify.annotations.Nullable;

/** A faster way to answer some queries. It must decline wherever it is not provably right. */
public interface SelectRule {
  /** For a query whose select list holds only COUNTs. */
  default @Nullable Operator count(ScanCount plain) {
    return null;
  }

  /** For a query that gives a row for each row that it finds. */
  default @Nullable Operator rows(Scan scan) {
    return null;
  }
}
