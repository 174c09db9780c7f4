package io.quire.it.rig;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** A test for which the usual run has no time. {@code -Dquire.long=true} adds it. */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(named = LongRun.PROPERTY, matches = "true")
public @interface LongRun {
  String PROPERTY = "quire.long";
}
