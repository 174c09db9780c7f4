package io.quire.router.schema;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.sql.SqlBuilder;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/**
 * Carries JSON, which MySQL gives only as text. Reading that text again may round a number and
 * turns a date into a string, so the server that has the value says whether it would survive.
 */
final class JsonConstants {
  private static final String REREAD = "CAST(CAST(%1$s AS CHAR CHARSET utf8mb4) AS JSON)";

  /** The text after 1 if it survives, and otherwise after 0. */
  static final String PATTERN =
      "CAST(CONCAT("
          + REREAD
          + " = %1$s AND CAST("
          + REREAD
          + " AS BINARY) = CAST(%1$s AS BINARY), %1$s) AS BINARY)";

  private static final Pattern TYPED =
      Pattern.compile(
          "\\d{4}-\\d\\d-\\d\\d( [\\d:]{8}\\.\\d{6})?|-?\\d+:\\d\\d:\\d\\d\\.\\d{6}|base64:type.*",
          Pattern.DOTALL);

  private static final JsonFactory JSON = new JsonFactory();
  private static final int MOST_DIGITS_OF_A_DOUBLE = 17;

  private JsonConstants() {}

  static String of(Column column, byte[] marked) {
    byte[] text = Arrays.copyOfRange(marked, 1, marked.length);
    if (marked[0] == '1') {
      return "_utf8mb4 X'" + HexFormat.of().formatHex(text) + "'";
    }
    try (JsonParser parser = JSON.createParser(text)) {
      return "JSON_EXTRACT(JSON_ARRAY(" + built(parser, parser.nextToken(), column) + "), '$[0]')";
    } catch (IOException tooLarge) {
      throw refusal(column);
    }
  }

  /** An expression that builds the value from SQL's own numbers, which MySQL reads exactly. */
  private static String built(JsonParser parser, JsonToken token, Column column)
      throws IOException {
    if (token.isStructStart()) {
      StringJoiner parts =
          new StringJoiner(
              ",", token == JsonToken.START_ARRAY ? "JSON_ARRAY(" : "JSON_OBJECT(", ")");
      for (JsonToken next = parser.nextToken(); !next.isStructEnd(); next = parser.nextToken()) {
        parts.add(built(parser, next, column));
      }
      return parts.toString();
    }
    String text = parser.getText();
    if (token == JsonToken.VALUE_STRING && TYPED.matcher(text).matches()) {
      throw refusal(column);
    }
    return switch (token) {
      case FIELD_NAME, VALUE_STRING -> SqlBuilder.literal(text);
      case VALUE_NUMBER_FLOAT -> text.contains("e") || isDecimal(text) ? text : text + "e0";
      default -> text;
    };
  }

  /** MySQL prints a double with no idle zero, unless it is the only digit after the point. */
  private static boolean isDecimal(String number) {
    return (number.endsWith("0") && !number.endsWith(".0"))
        || new BigDecimal(number).precision() > MOST_DIGITS_OF_A_DOUBLE;
  }

  private static SqlError refusal(Column column) {
    return Errors.unsupported(
        "copying the JSON column "
            + column.name()
            + ": it holds dates, times or binary values, whose types would be lost",
        "Store them as strings, or leave that column out.");
  }
}
