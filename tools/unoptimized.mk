# For the tests' dependencies, which take far longer to compile than to run.
CFLAGS += -O0
CXXFLAGS += -O0
CXX17FLAGS += -O0
CXX20FLAGS += -O0
