package io.quire.it.rig;

import io.quire.protocol.wire.CommandCode;
import java.io.IOException;
import java.util.List;

/** A {@link Dialogue} that is held packet by packet. */
public interface Talk {
  void with(Wire wire, List<Object> notes) throws IOException;

  /** Holds it with the oracle and with the gateway, which must answer alike. */
  static void alike(Deployment deployment, int capabilities, Talk talk) throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (Wire wire = Wire.to(server, deployment.database(), capabilities)) {
            talk.with(wire, notes);
          }
        });
  }

  /** Prepares, executes and closes a statement. */
  static List<String> run(Wire wire, String sql, Parameter... values) throws IOException {
    Replies.Prepared statement = wire.prepare(sql);
    if (statement.id() == 0) {
      return statement.lines();
    }
    List<String> result = wire.execute(statement.id(), values);
    wire.send(CommandCode.STMT_CLOSE, statement.id());
    return result;
  }

  /** The rows or the error, without the columns' types or the number of warnings. */
  static List<String> values(List<String> result) {
    return result.stream()
        .filter(line -> line.startsWith("row") || line.startsWith("error"))
        .toList();
  }
}
