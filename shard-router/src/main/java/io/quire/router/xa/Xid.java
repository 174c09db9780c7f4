package io.quire.router.xa;

import io.quire.protocol.wire.TextRow;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The name of one transaction's branch on one participant. Its form is a stored format. */
public record Xid(long transaction, XaParticipant participant) {
  private static final Pattern FORM =
      Pattern.compile("quire\\.([0-7][0-9a-f]{15})([0-7][0-9a-f]{15})");
  private static final int GLOBAL_LENGTH = 22;

  /** This participant's branches among the rows of XA RECOVER. Any other is somebody else's. */
  public static Set<Xid> among(List<TextRow> prepared, XaParticipant participant) {
    Set<Xid> own = new HashSet<>();
    for (TextRow row : prepared) {
      Matcher name = FORM.matcher(row.text(3));
      if (row.number(0) == 1
          && row.number(1) == GLOBAL_LENGTH
          && name.matches()
          && HexFormat.fromHexDigitsToLong(name.group(2)) == participant.id()) {
        own.add(new Xid(HexFormat.fromHexDigitsToLong(name.group(1)), participant));
      }
    }
    return own;
  }

  public String sql() {
    return "'quire."
        + HexFormat.of().toHexDigits(transaction)
        + "', '"
        + HexFormat.of().toHexDigits(participant.id())
        + "'";
  }
}
