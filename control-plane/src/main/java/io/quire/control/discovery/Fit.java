package io.quire.control.discovery;

import io.quire.router.config.TableRule;
import io.quire.router.schema.Column;
import java.util.List;

/** What the rows say of one method on one column. */
sealed interface Fit {
  /** A sentence for the map's comments. */
  String reason();

  /** The rows prove it. */
  record Proof(
      TableRule.Method method,
      Column key,
      List<FamilyMember> order,
      List<String> bounds,
      String reason)
      implements Fit {}

  /** No row speaks against it, but only the user can tell. */
  record Hint(String reason) implements Fit {}
}
