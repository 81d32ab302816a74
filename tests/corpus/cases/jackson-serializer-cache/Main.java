package com.example;

import com.fasterxml.jackson.databind.ObjectMapper;
import org.codehaus.janino.SimpleCompiler;

public class Main {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  public static void main(String[] arguments) throws Exception {
    Workload.repeat(100, Main::renderResponse);
  }

  private static void renderResponse(int index) throws Exception {
    StringBuilder source = new StringBuilder("public class Response" + index + " {");
    for (int property = 0; property < 40; property++) {
      source.append("public int getValue" + property + "() { return " + index + "; }");
    }
    SimpleCompiler compiler = new SimpleCompiler();
    compiler.cook(source + "}");
    MAPPER.writeValueAsString(compiler.getClassLoader().loadClass("Response" + index).getConstructor().newInstance());
  }
}
