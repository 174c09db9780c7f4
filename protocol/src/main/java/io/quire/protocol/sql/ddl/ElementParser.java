package io.quire.protocol.sql.ddl;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.sql.ddl.TableElement.Check;
import io.quire.protocol.sql.ddl.TableElement.Column;
import io.quire.protocol.sql.ddl.TableElement.ForeignKey;
import io.quire.protocol.sql.ddl.TableElement.KeyPart;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Parses one definition of a column, key or constraint, in CREATE TABLE or ALTER TABLE. */
final class ElementParser {
  private static final Set<String> CONSTRAINTS = Words.of("PRIMARY UNIQUE FOREIGN CHECK");
  private static final Set<String> KEY_WORDS =
      Words.of("PRIMARY UNIQUE FULLTEXT SPATIAL INDEX KEY");

  private final Tokens tokens;
  private final Span span;
  private final Cursor in;

  private ElementParser(Tokens tokens, Span span) {
    this.tokens = tokens;
    this.span = span;
    this.in = new Cursor(tokens, span.from());
  }

  static List<TableElement> parse(Tokens tokens, Span definition) {
    return new ElementParser(tokens, definition).parse();
  }

  /** The definitions between the commas of a span. */
  static List<TableElement> parseAll(Tokens tokens, Span list) {
    return tokens.split(list).stream().flatMap(each -> parse(tokens, each).stream()).toList();
  }

  /** The first list in brackets of a key's definition. */
  static List<KeyPart> keyParts(Tokens tokens, Span span) {
    int bracket = span.from();
    while (bracket < span.to() && !tokens.is(bracket, "(")) {
      bracket++;
    }
    return tokens.split(bracket < span.to() ? tokens.inside(bracket) : Span.EMPTY).stream()
        .map(
            part ->
                tokens.isName(part.from())
                    ? new KeyPart(tokens.name(part.from()), tokens.is(part.from() + 1, "("), part)
                    : new KeyPart(null, false, part))
        .toList();
  }

  private List<TableElement> parse() {
    Identifier constraint = null;
    if (in.accept("CONSTRAINT")) {
      in.accept("IF", "NOT", "EXISTS");
      Span at = Span.at(in.at());
      constraint =
          CONSTRAINTS.contains(tokens.keyword(in.at())) ? null : new Identifier(in.name(), at);
    }
    if (in.sees("CHECK")) {
      return List.of(new Check(constraint, span));
    }
    String name = constraint == null ? null : constraint.name();
    if (in.accept("FOREIGN", "KEY")) {
      List<String> columns = columns(span);
      return List.of(
          foreignKey(constraint, columns, tokens.find(span, Set.of("REFERENCES")), false));
    }
    Set<String> words = in.acceptAny(KEY_WORDS);
    return words.isEmpty() ? column() : List.of(key(words, name));
  }

  private TableElement.Key key(Set<String> words, @Nullable String constraint) {
    in.accept("IF", "NOT", "EXISTS");
    String name = tokens.isName(in.at()) && !in.sees("USING") ? in.name() : constraint;
    TableElement.Key.Kind kind = TableElement.Key.Kind.of(words);
    return new TableElement.Key(kind, name, keyParts(tokens, span), span);
  }

  private List<TableElement> column() {
    String name = in.name();
    List<KeyPart> itself = List.of(new KeyPart(name, false, Span.at(span.from())));
    List<TableElement> elements = new ArrayList<>(List.of(new Column(name, span)));
    for (int i = in.at(); i < span.to(); i = tokens.after(i)) {
      Span word = Span.at(i);
      // SERIAL is a type, or starts the attribute SERIAL DEFAULT VALUE.
      boolean serial = tokens.is(i, "SERIAL") && (i == in.at() || tokens.is(i + 2, "VALUE"));
      if (serial || tokens.is(i, "UNIQUE")) {
        elements.add(new TableElement.Key(TableElement.Key.Kind.UNIQUE, null, itself, word));
      } else if (tokens.is(i, "KEY")
          && !tokens.is(i - 1, "UNIQUE")
          && !tokens.is(i - 1, "BY")
          && !tokens.is(i - 1, "LINEAR")) {
        elements.add(new TableElement.Key(TableElement.Key.Kind.PRIMARY, null, itself, word));
      } else if (tokens.is(i, "CHECK")) {
        Identifier check =
            tokens.is(i - 2, "CONSTRAINT")
                ? new Identifier(tokens.name(i - 1), Span.at(i - 1))
                : null;
        elements.add(new Check(check, new Span(i, tokens.after(i + 1))));
      } else if (tokens.is(i, "REFERENCES")) {
        elements.add(foreignKey(null, List.of(name), i, true));
      }
    }
    return elements;
  }

  private ForeignKey foreignKey(
      @Nullable Identifier name, List<String> columns, int references, boolean inline) {
    Cursor rest = new Cursor(tokens, references);
    rest.expect("REFERENCES");
    TableName parent = rest.tableName();
    return new ForeignKey(
        name,
        columns,
        parent,
        rest.sees("(") ? columns(new Span(rest.at(), span.to())) : List.of(),
        action("DELETE", references),
        action("UPDATE", references),
        inline,
        inline ? new Span(references, span.to()) : span);
  }

  private ForeignKey.Action action(String event, int references) {
    Cursor rule = new Cursor(tokens, tokens.find(new Span(references, span.to()), Set.of(event)));
    if (rule.accept(event, "SET")) {
      return rule.sees("NULL") ? ForeignKey.Action.SET_NULL : ForeignKey.Action.SET_DEFAULT;
    }
    return rule.accept(event, "CASCADE") ? ForeignKey.Action.CASCADE : ForeignKey.Action.RESTRICT;
  }

  private List<String> columns(Span within) {
    return keyParts(tokens, within).stream().map(KeyPart::column).filter(Objects::nonNull).toList();
  }
}
