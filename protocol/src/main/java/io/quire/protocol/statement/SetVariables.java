package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.VariableNames;
import java.util.List;
import java.util.regex.Pattern;

/** A SET of user variables, session variables or character sets. */
public record SetVariables(Tokens text, List<Item> items) implements Statement {

  private static final Pattern NEXT_TRANSACTION_ONLY =
      Pattern.compile("(?i)@@`?(transaction|tx)_(isolation|read_only)`?");

  /** One of the parts between its commas. */
  public sealed interface Item {
    Span span();
  }

  /** NAMES or CHARACTER SET. */
  public record CharacterSet(Span span) implements Item {}

  /** An assignment to a user variable. */
  public record UserVariable(Span span, Span target, Span value) implements Item {}

  /**
   * An assignment to anything else.
   *
   * @param name as {@link VariableNames#system} gives it
   * @param nextTransactionOnly true of {@code @@transaction_isolation} and its like without a scope
   */
  public record SystemVariable(
      Span span, Span target, Span value, String name, boolean nextTransactionOnly)
      implements Item {}

  static SetVariables parse(Tokens text) {
    return new SetVariables(
        text, text.split(new Span(1, text.size())).stream().map(each -> item(text, each)).toList());
  }

  private static Item item(Tokens text, Span span) {
    Cursor in = new Cursor(text, span.from());
    if (in.accept("NAMES")
        || in.accept("CHARSET")
        || in.accept("CHARACTER", "SET")
        || in.accept("CHAR", "SET")) {
      return new CharacterSet(span);
    }
    boolean scoped = in.accept("SESSION") || in.accept("LOCAL");
    int at = in.at();
    if (at >= span.to()
        || (scoped && !text.isName(at))
        || !(text.is(at + 1, "=") || text.is(at + 1, ":="))) {
      throw in.unexpected();
    }
    Span target = Span.at(at);
    Span value = new Span(at + 2, span.to());
    return text.kind(at) == TokenKind.USER_VARIABLE
        ? new UserVariable(span, target, value)
        : new SystemVariable(
            span,
            target,
            value,
            VariableNames.system(text, target),
            NEXT_TRANSACTION_ONLY.matcher(text.latin1(at)).matches());
  }

  public boolean setsOnlyUserVariables() {
    return items.stream().allMatch(UserVariable.class::isInstance);
  }

  @Override
  public Verb verb() {
    return Verb.SET;
  }
}
