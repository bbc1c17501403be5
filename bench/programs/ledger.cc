// Parses, sorts and prints records for some seconds: much inlined library code.
#include <algorithm>
#include <chrono>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <unordered_map>

static std::string invent(std::mt19937 &random)
{
    std::ostringstream text;
    for (int line = 0; line < 2000; line++)
        text << "account" << random() % 500 << ',' << random() % 10000 / 100.0 << '\n';
    return text.str();
}

static size_t settle(const std::string &text)
{
    static const std::regex entry("([a-z]+[0-9]+),([0-9.]+)");
    std::unordered_map<std::string, std::vector<double>> payments;
    for (std::sregex_iterator at(text.begin(), text.end(), entry), end; at != end; ++at)
        payments[(*at)[1]].push_back(std::stod((*at)[2]));
    std::multimap<double, std::string> by_median;
    for (auto &[account, amounts] : payments) {
        std::stable_sort(amounts.begin(), amounts.end());
        by_median.emplace(amounts[amounts.size() / 2], account);
    }
    return by_median.size();
}

int main(int, char **words)
{
    std::mt19937 random;
    auto end =
        std::chrono::steady_clock::now() + std::chrono::duration<double>(std::stod(words[1]));
    while (std::chrono::steady_clock::now() < end)
        if (!settle(invent(random)))
            return 1;
}
