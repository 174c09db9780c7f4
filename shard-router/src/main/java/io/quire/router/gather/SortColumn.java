package io.quire.router.gather;

import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A term of ORDER BY that is a plain column. */
record SortColumn(Binder.Field field, boolean descending) {
  /** Null unless all of a block's terms are. */
  static @Nullable List<SortColumn> of(Binder binder, QueryBlock block) {
    List<SortColumn> columns = new ArrayList<>();
    for (OrderBy.Term written : block.orderBy().terms()) {
      Terms.Term term = new Terms(binder, block).term(written.expression(), true);
      if (term == null || term.field() == null) {
        return null;
      }
      columns.add(new SortColumn(term.field(), written.descending()));
    }
    return columns;
  }

  /** An ORDER BY clause, or nothing. */
  static String clause(List<SortColumn> columns) {
    StringJoiner clause = new StringJoiner(", ", " ORDER BY ", "").setEmptyValue("");
    columns.forEach(each -> clause.add(each.field.sql() + (each.descending ? " DESC" : "")));
    return clause.toString();
  }
}
