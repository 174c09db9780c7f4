package io.quire.protocol.sql.ddl;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Edits the elements of a CREATE TABLE or the actions of an ALTER TABLE, and minds the commas. */
public final class Clauses {
  private final Tokens tokens;
  private final Map<Span, String> replacements = new HashMap<>();
  private final BitSet removed = new BitSet();

  public Clauses(Tokens tokens) {
    this.tokens = tokens;
  }

  /** Puts other text in the place of a name. */
  public Clauses rename(Span name, String sql) {
    replacements.put(name, sql);
    return this;
  }

  /** Puts any number of elements in the place of one. */
  public Clauses replace(AlterAction element, List<String> definitions) {
    if (definitions.isEmpty()) {
      return remove(element);
    }
    String separator = tokens.is(element.span().from() - 1, "ADD") ? ", ADD " : ", ";
    replacements.put(element.span(), String.join(separator, definitions));
    return this;
  }

  public Clauses remove(AlterAction action) {
    remove(action.span().from(), action.span().to());
    return this;
  }

  /**
   * The same change, which first drops these indexes. CREATE INDEX becomes ALTER TABLE, unless it
   * has an option that would need more.
   */
  public static Tokens droppingIndexes(Tokens tokens, Ddl.AlterTable alter, List<String> indexes) {
    String drops =
        indexes.stream()
            .map(name -> " DROP INDEX " + SqlBuilder.quoted(name) + ",")
            .collect(joining());
    Span table = alter.table().span();
    if (!alter.indexStatement()) {
      return Substitution.apply(tokens, Map.of(table.end(), drops));
    }
    Span rest = tokens.all().after(table);
    if (indexes.isEmpty() || tokens.find(rest, Set.of("ALGORITHM", "LOCK")) < rest.to()) {
      return tokens;
    }
    byte[] sql =
        new SqlBuilder(tokens)
            .add("ALTER TABLE ")
            .add(table)
            .add(drops + " ADD ")
            .add(new Span(1, table.from() - 1))
            .add(" ")
            .add(rest)
            .build();
    return Lexer.lex(sql, tokens.dialect());
  }

  public Tokens edited() {
    Map<Span, String> all = new HashMap<>(replacements);
    for (int from = removed.nextSetBit(0); from >= 0; ) {
      int to = removed.nextClearBit(from);
      all.put(new Span(from, to), " ");
      from = removed.nextSetBit(to);
    }
    return Substitution.apply(tokens, all);
  }

  private void remove(int from, int to) {
    removed.set(tokens.is(from - 1, "ADD") ? from - 1 : from, to);
    int before = removed.previousClearBit(from);
    int after = removed.nextClearBit(to);
    if (tokens.is(after, ",")) {
      removed.set(after);
    } else if (tokens.is(before, ",")) {
      removed.set(before);
    } else if (tokens.is(before, "(") && tokens.is(before - 1, "ADD")) {
      remove(before, after + 1);
    }
  }
}
