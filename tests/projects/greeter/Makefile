CFLAGS = -O2 -g -MMD
CXXFLAGS = -O2

greeter: main.o answer.o
	$(CXX) $^ -o $@

-include answer.d
